"""The control interface of a space node anywhere in the ROS graph, through its `~/control` service."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections.abc import Mapping
from typing import Any

from scp_msgs.srv import Control

from plexa_space.control.client import Client, GoneError, UnreachableError
from plexa_space.ros.onlooker import onlooker
from scp_body.errors import InputError

SERVICE_TYPE = "scp_msgs/srv/Control"
FIND_WITHIN = 3.0
GREETINGS = 3
SETTLE = 0.5
"""Seconds to go on looking after the first space has shown up, in case there is another."""


class RosClient(Client):
    """It has a hidden node and a thread of its own."""

    def __init__(self) -> None:
        self._undo = contextlib.ExitStack()
        self._node, self._executor = self._undo.enter_context(onlooker("control"))
        self._closed = False
        self._thread = threading.Thread(target=self._spin, name="plexa-control-client", daemon=True)

    def spaces(self) -> list[str]:
        """The full names of the space nodes that have been discovered so far."""
        services = self._node.get_service_names_and_types()
        offered = [
            name for name, types in services if SERVICE_TYPE in types and self._node.count_services(name)
        ]
        return sorted(name.removesuffix("/control") for name in offered)

    def attach(self, space: str) -> None:
        self.where = self.name = space
        self._client = self._node.create_client(Control, f"{space}/control")
        self._thread.start()
        # DDS drops a response until the server has found this end. Only a reading may be sent twice.
        for _ in range(GREETINGS):
            with contextlib.suppress(UnreachableError):
                self.send("goal", {}, 1.0)
                return

    def send(self, verb: str, arguments: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        if not self._client.wait_for_service(FIND_WITHIN):
            raise GoneError(f"{self.where} has ended")
        answered = threading.Event()
        future = self._client.call_async(
            Control.Request(verb=verb, arguments=json.dumps(arguments, default=str))
        )
        future.add_done_callback(lambda _: answered.set())
        if not answered.wait(timeout):
            self._client.remove_pending_request(future)
            raise UnreachableError(f"{self.where} did not answer within {timeout:g} s")
        response = future.result()
        result: dict[str, Any] = json.loads(response.result)
        if not response.success:
            raise (InputError if result["bad_input"] else UnreachableError)(response.message)
        return result

    def close(self) -> None:
        self._closed = True
        if self._thread.is_alive():
            self._executor.wake()
            self._thread.join()
        self._undo.close()

    def _spin(self) -> None:
        while not self._closed:
            self._executor.spin_once(0.5)


def find_space(name: str = "") -> Client | None:
    """The space node of this name, or the only one. None if there is none."""
    client = RosClient()
    try:
        deadline = time.monotonic() + FIND_WITHIN
        found: list[str] = []
        while time.monotonic() < deadline and not (name and found):
            time.sleep(0.05)
            seen = [space for space in client.spaces() if not name or space == "/" + name.lstrip("/")]
            if seen and not found:
                deadline = time.monotonic() + SETTLE
            found = seen
        if len(found) > 1:
            raise InputError(f"several systems are running: {', '.join(found)}. Name one with --space")
    except BaseException:
        client.close()
        raise
    if not found:
        client.close()
        return None
    client.attach(found[0])
    return client
