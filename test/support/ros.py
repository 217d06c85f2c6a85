"""Real ROS 2 processes for tests, and a node that watches them. Importing this skips a module without ROS."""

import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress

import psutil
import pytest

from scp_body.ros import missing_ros

if mend := missing_ros():
    pytest.skip(mend, allow_module_level=True)

import rclpy
from rclpy.node import Node

from scp_body.ros.executor import LeanExecutor

PATIENCE = 60.0
"""Seconds. Generous, since the machine may be loaded."""


def wait_for(condition, what="the condition", timeout=PATIENCE):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


class Probe(Node):
    """A node that spins in the background, in a context of its own. Use it in a `with`."""

    def __init__(self, name="probe"):
        context = rclpy.Context()
        context.init(args=[])
        super().__init__(name, context=context)
        self._spinner = LeanExecutor(self)
        self._done = False
        self._callers = {}
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._done:
            self._spinner.spin_once(0.05)

    def listen(self, kind, topic, qos=1000):
        """A list that the topic's messages are added to."""
        heard = []
        self.create_subscription(kind, topic, lambda message: heard.append(message), qos)
        return heard

    def call(self, kind, service, **request):
        """The response, once the service exists."""
        if service not in self._callers:
            self._callers[service] = self.create_client(kind, service)
        client = self._callers[service]
        wait_for(client.service_is_ready, service)
        futures, resend_at = [], 0.0

        def answered():
            # Fast DDS drops a response when the server has not yet found the client's end.
            nonlocal resend_at
            if time.monotonic() >= resend_at:
                futures.append(client.call_async(kind.Request(**request)))
                resend_at = time.monotonic() + 10
            return next((future for future in futures if future.done()), None)

        return wait_for(answered, f"{service} to answer").result()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done = True
        self._thread.join()
        self._spinner.shutdown()
        self.destroy_node()
        self.context.shutdown()


class Process(psutil.Popen):
    """A process in a group of its own, as under a terminal. A `with` ends it and all that it started."""

    def __init__(self, *command, **options):
        self._files = [tempfile.TemporaryFile("a+") for _ in range(2)]  # noqa: SIM115
        super().__init__(
            list(map(str, command)),
            stdout=self._files[0],
            stderr=self._files[1],
            start_new_session=True,
            **options,
        )

    def _read(self, index):
        self._files[index].seek(0)
        return self._files[index].read()

    @property
    def out(self):
        return self._read(0)

    @property
    def err(self):
        return self._read(1)

    def stop(self, number=signal.SIGINT):
        """Signal it, and give its exit status."""
        self.send_signal(number)
        return self.wait(PATIENCE)

    def __exit__(self, *_):
        if self.poll() is None:
            family = [self, *self.children(recursive=True)]
            with suppress(psutil.TimeoutExpired):
                self.send_signal(signal.SIGINT)
                self.wait(10)
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        print(self.out, self.err, sep="\n")


def start(module, *arguments, **options):
    """Run a module of the product, such as a node."""
    return Process(sys.executable, "-m", module, *arguments, **options)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
