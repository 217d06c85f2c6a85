import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest


class Lab:
    """Real processes in a namespace of their own, and a probe that watches them."""

    def __init__(self, undo):
        from support import ros

        self.ros, self.keep = ros, undo.enter_context
        self.namespace = f"/lab{uuid.uuid4().hex[:8]}"
        self.probe = self.keep(ros.Probe())

    def ros_arguments(self, *more):
        return ["--ros-args", "-r", f"__ns:={self.namespace}", *more]

    def driver(self, *arguments):
        script = Path(__file__).with_name("mock_drivers.py")
        return self.keep(self.ros.Process(sys.executable, script, *arguments, *self.ros_arguments()))

    def node(self, module, *arguments, ros=()):
        return self.keep(self.ros.start(module, *arguments, *self.ros_arguments(*ros)))

    def plexa(self, *arguments, **options):
        return self.keep(
            self.ros.start("plexa_space.cli", *arguments, f"namespace:={self.namespace}", **options)
        )

    def listen(self, kind, topic):
        return self.probe.listen(kind, f"{self.namespace}/{topic}")

    def call(self, kind, service, **request):
        return self.probe.call(kind, f"{self.namespace}/{service}", **request)


@pytest.fixture
def lab():
    with ExitStack() as undo:
        yield Lab(undo)
