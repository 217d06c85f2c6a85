"""The life of a node's process: it owns its signals, so that it can stop the robot before ROS goes."""

from __future__ import annotations

import faulthandler
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from scp_body.errors import InputError
from scp_body.ros import require_ros

PARENT_VARIABLE = "PLEXA_PARENT"
"""Names the process that started a node. The node ends when that process is gone."""
STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
BAD_INPUT = 2
"""The exit status after an InputError."""
HUNG_AFTER = 10
"""Seconds after a signal, at which a callback that has not returned ends the process, with its traceback."""
TEARDOWN = 4
"""Seconds that ROS gets to shut down."""

_requests: list[object] = []


def request_exit(*cause: object) -> None:
    """End this process's node as Ctrl-C would. Safe from any thread, and as a signal handler."""
    _requests.append(cause)


def own_arguments() -> list[str]:
    """The command line before `--ros-args`."""
    return sys.argv[1 : _ros_arguments_start()]


def _ros_arguments_start() -> int:
    return [*sys.argv, "--ros-args"].index("--ros-args")


def should_end() -> bool:
    """Whether an exit has been requested, or the process that started this one is gone."""
    parent = os.environ.get(PARENT_VARIABLE)
    return bool(_requests) or (parent is not None and int(parent) != os.getppid())


class _RosLog(logging.Handler):
    """Sends Python's log to the node's, and so to /rosout."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that logs.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def run_node(build: Callable[[], Any]) -> int:
    """Start ROS, spin the node that `build` returns, and give the exit status.

    It ends on Ctrl-C, SIGTERM, SIGHUP, `request_exit` or its parent's death. Then the node's `close`,
    if it has one, runs while it can still publish, and further signals change nothing. Import
    heavy modules inside `build`, where an early Ctrl-C is already handled.
    """
    for number in STOP_SIGNALS:
        signal.signal(number, request_exit)
    try:
        require_ros()
        _spin(build)
    except (InputError, OSError) as error:  # Such as a database that will not take the last writes.
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else 1
    finally:
        # Python restores the default handlers as it ends, and a late signal would then be fatal.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    return 0


def _end_even_if_hung(*cause: object) -> None:
    if not _requests:
        faulthandler.dump_traceback_later(HUNG_AFTER, exit=True)
    request_exit(*cause)


def _spin(build: Callable[[], Any]) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from scp_body.ros.executor import LeanExecutor

    rclpy.init(args=sys.argv[_ros_arguments_start() :], signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as undo:
        undo.callback(rclpy.try_shutdown)
        node = build()
        undo.callback(node.destroy_node)
        executor = LeanExecutor(node)
        undo.callback(executor.shutdown)
        handler = _RosLog(node.get_logger())
        logging.getLogger().addHandler(handler)
        undo.callback(logging.getLogger().removeHandler, handler)
        for package in ("scp_body", "plexa_space"):
            logging.getLogger(package).setLevel(logging.INFO)
        undo.callback(signal.alarm, TEARDOWN)  # Once all is saved. DDS can hang on a peer that was killed.
        if hasattr(node, "close"):
            undo.callback(node.close)
        # Neither a busy worker thread nor a walk over every imported object may hold up a tick.
        sys.setswitchinterval(0.0003)
        gc.freeze()
        for number in STOP_SIGNALS:
            signal.signal(number, _end_even_if_hung)
        try:
            while not should_end():
                executor.spin_once(0.1)
        finally:
            request_exit()  # So that no signal sets a deadline for the saving.
            faulthandler.cancel_dump_traceback_later()
