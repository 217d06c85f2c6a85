"""Each thing that can be asked of a running system, through each interface that offers it.

Python calls a space in its own process. The other interfaces reach the same rovers in other
processes, which are ROS nodes where ROS is installed. HTTP and WebSocket are in transports.py.
"""

from __future__ import annotations

import itertools
import json
import os
import queue
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harness.processes import PLEXA, output, plexa, python
from harness.ros_client import caller, own_node
from harness.rovers import GOAL, RULE, Rover, filled_memory, new_space, system
from harness.script import CHECKOUT, Run, has_ros, installed, left_out, main
from harness.tables import NONE, ms, side_by_side
from harness.timing import succeeds, timed, until

from plexa_space.control import Client
from scp_body import Event, ToolCall
from scp_body.records import Lesson

Probe = Callable[[], float]
"""Does one thing once, puts back what that changed, and gives the seconds that the thing took."""
FLOOR, NEWS_FLOOR = "the floor: a call that does nothing", "the floor: a message one way"
ROWS = (
    FLOOR, "tool call, through the gate", "approval", "emergency stop", "emergency stop, one body", "status",
    "bodies", "logs", "list lessons", NEWS_FLOOR, "event, to a listener", "escalation", "teach a rule",
    "forget a lesson", "new goal",
)  # fmt: skip
"""In the order in which they are timed and shown."""
BODY = "rover_0"
ENOUGH = 1.0
"""Seconds of one kind of call, after which it is not repeated past three times."""
_goals = itertools.cycle(("Roam slowly.", GOAL))
_old_lessons = (f"old{number}" for number in itertools.count())


def probe(work: Callable[[], object], undo: Callable[[], object] = lambda: None) -> Probe:
    def once() -> float:
        seconds = timed(work)
        undo()
        return seconds

    return once


def approving(client: Client, approve: Callable[[str], object]) -> Probe:
    def once() -> float:
        client.call("invoke", body=BODY, tool="dock", wait=0)
        (waiting,) = until(lambda: client.call("waiting")["waiting"], "a call to approve", 10)
        return timed(approve, waiting["id"])

    return once


def forget_rules(client: Client) -> None:
    client.call("forget", ids=[rule["id"] for rule in client.call("rules")["rules"]])


@contextmanager
def in_python(memory: Path, bodies: int) -> Iterator[dict[str, Probe]]:
    with new_space(memory, bodies) as space:
        rover, news, rules = space.bodies[BODY], queue.SimpleQueue(), []
        asker = space.add_body(Rover("asker", bypass_cache=True))
        space.listen(lambda item: isinstance(item, Event) and news.put(time.monotonic()))
        space.start()
        until(
            lambda: all(body.stats()["local"] for body in space.bodies.values() if body is not asker),
            "lessons",
        )
        asker.configure(decision_hz=0)
        places = itertools.count()

        def approval() -> float:
            result = space.invoke(BODY, "dock")
            (waiting,) = until(space.waiting, "a call to approve", 10)
            seconds = timed(space.approve, waiting.id)
            result.result(10)
            return seconds

        def event() -> float:
            began = time.monotonic()
            rover.emit("news")
            return news.get(timeout=10) - began

        yield {
            FLOOR: probe(lambda: None),
            "tool call, through the gate": probe(lambda: rover.invoke_tool(ToolCall("drive"))),
            "approval": approval,
            "emergency stop": probe(space.estop, space.release),
            "emergency stop, one body": probe(rover.estop, rover.release),
            "status": probe(space.stats),
            "bodies": probe(space.manifests),
            "list lessons": probe(lambda: space.storage.load(Lesson, newest_first=True, limit=20)),
            "teach a rule": probe(
                lambda: rules.append(space.teach("rover", RULE)), lambda: space.forget(rules.pop())
            ),
            "forget a lesson": probe(lambda: space.forget(next(_old_lessons))),
            "escalation": probe(lambda: asker.decide({"place": f"new{next(places)}", "ready": True})),
            "new goal": probe(lambda: space.set_goal(next(_goals))),
            "event, to a listener": event,
        }


def verbs(call: Callable[..., Any], client: Client) -> dict[str, Probe]:
    """Those of the control interface, which `call` reaches."""
    return {
        "tool call, through the gate": probe(lambda: succeeds(call("invoke", body=BODY, tool="drive")["ok"])),
        "approval": approving(client, lambda identity: call("approve", id=identity)),
        "emergency stop": probe(lambda: call("stop"), lambda: client.call("release")),
        "emergency stop, one body": probe(lambda: call("stop", body=BODY), lambda: client.call("release")),
        "status": probe(lambda: call("status")),
        "bodies": probe(lambda: call("bodies")),
        "logs": probe(lambda: call("trail", limit=20)),
        "list lessons": probe(lambda: call("lessons", limit=20)),
        "teach a rule": probe(lambda: call("teach", rule=RULE), lambda: forget_rules(client)),
        "forget a lesson": probe(lambda: call("forget", ids=[next(_old_lessons)])),
        "new goal": probe(lambda: call("goal", goal=next(_goals))),
    }


@contextmanager
def over_ros(client: Client) -> Iterator[dict[str, Probe]]:
    """A service of its own where there is one, and else /plexa/control."""
    from scp_msgs import msg, srv
    from std_msgs.msg import Float64
    from std_srvs.srv import Trigger

    with python("harness.bare.services"), own_node("caller") as (node, executor):

        def heard_after(announce: Callable[[], object]) -> float:
            """It announces again if the first went out before the publisher had found this node."""

            def age() -> list[float]:
                announce()
                if not ages:
                    executor.spin_once(1.0)
                return ages

            ages.clear()
            return until(age, "the news")[0]

        def listen(kind: Any, topic: str, sent: Callable[[Any], float]) -> None:
            node.create_subscription(kind, topic, lambda news: ages.append(time.monotonic() - sent(news)), 10)

        ages: list[float] = []
        listen(Float64, "/bare/news", lambda news: news.data)
        listen(msg.Event, f"/{BODY}/events", lambda event: event.payload.values[0])
        service = partial(caller, node, executor)
        nothing, announce = (service(Trigger, f"/bare/{name}") for name in ("nothing", "announce"))
        stop_all = service(srv.EmergencyStop, "/plexa/estop", release=True)
        stop_one = service(srv.EmergencyStop, f"/{BODY}/estop", release=True)
        invoke = service(srv.InvokeTool, f"/{BODY}/invoke_tool")
        control = service(srv.Control, "/plexa/control")
        approve, set_goal = service(srv.Approve, "/plexa/approve"), service(srv.SetGoal, "/plexa/set_goal")

        def verb(name: str, **arguments: Any) -> Any:
            return json.loads(control(verb=name, arguments=json.dumps(arguments)).result)

        yield verbs(verb, client) | {
            FLOOR: probe(nothing),
            "tool call, through the gate": probe(partial(invoke, tool="drive")),
            "approval": approving(client, lambda identity: approve(id=identity, word="approve")),
            "emergency stop": probe(stop_all, lambda: client.call("release")),
            "emergency stop, one body": probe(stop_one, partial(stop_one, release=True)),
            "new goal": probe(lambda: set_goal(goal=next(_goals))),
            NEWS_FLOOR: partial(heard_after, announce),
            "event, to a listener": partial(heard_after, partial(invoke, tool="announce")),
        }


@contextmanager
def over_socket(client: Client) -> Iterator[dict[str, Probe]]:
    def nothing() -> None:
        with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as stream:
            link.connect(path)
            link.sendall(b"{}\n")
            json.loads(stream.readline())

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/bare.sock"
        with python("harness.bare.socket_server", path) as bare:
            bare.ask()
            yield verbs(client.call, client) | {FLOOR: probe(nothing)}


@contextmanager
def over_mcp(client: Client) -> Iterator[dict[str, Probe]]:
    import mcp
    from anyio.from_thread import start_blocking_portal

    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())

        def server(*arguments: str) -> Callable[..., None]:
            parameters = mcp.StdioServerParameters(
                command=sys.executable, args=[*arguments], env=dict(os.environ), cwd=CHECKOUT / "benchmarks"
            )
            session = stack.enter_context(portal.wrap_async_context_manager(mcp.Client(parameters)))

            def call(tool: str, /, **given: Any) -> None:
                result = portal.call(session.call_tool, tool, given)
                succeeds(not result.is_error, result)

            return call

        bare, ours = server("-c", "import harness.bare; harness.bare.mcp_server()"), server(*PLEXA[1:], "mcp")
        yield {
            FLOOR: probe(partial(bare, "nothing")),
            "tool call, through the gate": probe(partial(ours, "call_tool", body=BODY, tool="drive")),
            "emergency stop": probe(partial(ours, "emergency_stop"), lambda: client.call("release")),
            "emergency stop, one body": probe(
                partial(ours, "emergency_stop", body=BODY), lambda: client.call("release")
            ),
            "status": probe(partial(ours, "read_status")),
            "bodies": probe(partial(ours, "list_bodies")),
            "new goal": probe(lambda: ours("set_goal", goal=next(_goals))),
        }


@contextmanager
def typed(client: Client) -> Iterator[dict[str, Probe]]:
    teach = partial(plexa, "memory", "teach", "--when", "ready == true", "--then", "brake")
    yield {
        FLOOR: probe(partial(output, sys.executable, "-c", "")),
        "tool call, through the gate": probe(partial(plexa, "invoke", BODY, "drive")),
        "approval": approving(client, partial(plexa, "approve")),
        "emergency stop": probe(partial(plexa, "stop"), lambda: client.call("release")),
        "emergency stop, one body": probe(
            partial(plexa, "stop", "--body", BODY), lambda: client.call("release")
        ),
        "status": probe(partial(plexa, "status")),
        "bodies": probe(partial(plexa, "bodies")),
        "logs": probe(partial(plexa, "logs")),
        "list lessons": probe(partial(plexa, "memory", "list")),
        "teach a rule": probe(teach, lambda: forget_rules(client)),
        "forget a lesson": probe(lambda: plexa("memory", "forget", next(_old_lessons))),
        "new goal": probe(lambda: plexa("goal", next(_goals))),
    }


def column(run: Run, probes: dict[str, Probe], repeats: int) -> dict[str, str]:
    """Each call comes at a random moment of a tick, to processes that have gone back to sleep."""

    def median(once: Probe) -> float:
        times: list[float] = []
        while len(times) < run.pick(repeats, 1) and (len(times) < 3 or sum(times) < ENOUGH):
            time.sleep(run.rng.uniform(0.002, 0.019))
            times.append(once())
        return statistics.median(times)

    return {name: ms(median(probes[name])) for name in sorted(probes, key=ROWS.index)}


def interfaces(run: Run) -> None:
    remote = {"Control socket": (over_socket, 15), "ROS": (over_ros, 15), "MCP": (over_mcp, 15)}
    remote["Command line"] = (typed, 3)
    for name, there, needs in (("ROS", has_ros(), "rclpy and scp_msgs"), ("MCP", installed("mcp"), "mcp")):
        if not there:
            left_out(name, f"it needs {needs}")
            del remote[name]
    for bodies, lessons in zip(run.sizes(1, quick=1), run.sizes(10_000, quick=1000), strict=True):
        memory = filled_memory(run, lessons)
        with in_python(memory, bodies) as probes:
            columns = {"Python": dict.fromkeys(ROWS, NONE) | column(run, probes, 15)}
        with system(memory, bodies, ros=has_ros()) as client:
            for name, (reach, repeats) in remote.items():
                with reach(client) as probes:
                    columns[name] = column(run, probes, repeats)
        side_by_side(f"Bodies: {bodies}. Stored lessons: {lessons:,}. Medians, in ms.", "Feature", columns)


if __name__ == "__main__":
    main(__doc__, interfaces)
