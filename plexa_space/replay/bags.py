"""A rosbag2, read through a body's bindings: the situations that it would have met, and what was decided."""

from __future__ import annotations

import errno
import itertools
import math
import resource
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from plexa_space.replay.feed import Row
from plexa_space.replay.inverse import Inverse
from scp_body.bindings import Muscle, Port
from scp_body.bindings.actuators import Actuators
from scp_body.bindings.forms import TWIST, VELOCITIES
from scp_body.clock import SteppedClock
from scp_body.decision import Decision, as_call, decision_from_data
from scp_body.errors import InputError, MissingExtraError
from scp_body.json_text import parse_json
from scp_body.loading import placed
from scp_body.situation import snapshot
from scp_body.tools import Toolbox
from scp_body.yaml_text import parse_yaml

STRING, DECISION = "std_msgs/msg/String", "scp_msgs/msg/Decision"
USUAL_HZ = 10.0
"""The pace for a body that decides on events, which a bag does not hold."""
ROOM, MAX_GROWTH = 1 << 30, 100
"""Reading may take ROOM bytes and MAX_GROWTH times the bag's size, of memory and in a temporary file."""


def read_bag(path: Path, body: Muscle, decision: str = "") -> tuple[list[Row], list[str]]:
    """The rows of a bag, and notes on what was left out. `body` has a SteppedClock.

    Decisions come from the topic that `decision` names, or else from the commands that the
    embodiment's tools would have published. A row holds nothing that was recorded after it.
    """
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise MissingExtraError("Reading a bag", "bags") from None

    sampler, types = _Sampler(body, by_commands=not decision), get_typestore(Stores.LATEST)
    try:
        with _capped(path), AnyReader([_with_plain_metadata(path)], default_typestore=types) as reader:
            sampler.connect({each.topic: each.msgtype for each in reader.connections}, decision)
            wanted = [each for each in reader.connections if each.topic in sampler.routes]
            for time, group in itertools.groupby(reader.messages(wanted), key=lambda entry: entry[1]):
                messages = [(each.topic, reader.deserialize(raw, each.msgtype)) for each, _, raw in group]
                sampler.take((time - reader.start_time) * 1e-9, messages)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:
        # A damaged bag raises whatever SQLite, a decompressor or a parser underneath does.
        raise InputError(f"{path} cannot be read as a rosbag2: {type(error).__name__}: {error}") from error
    if not sampler.rows:
        raise InputError(" ".join([f"{path} gave no decisions.", *sampler.notes()]))
    return sampler.rows, sampler.notes()


def _with_plain_metadata(bag: Path) -> Path:
    """Our parser goes first, since it refuses aliases that would keep that of rosbags busy for hours."""
    if bag.is_dir():
        try:
            parse_yaml((bag / "metadata.yaml").read_text(encoding="utf-8"))
        except InputError as error:
            raise placed(error, "metadata.yaml") from None
    return bag


@contextmanager
def _capped(bag: Path) -> Iterator[None]:
    """rosbags unpacks whatever it is given, so the process itself is held to the limit meanwhile."""
    room = ROOM + MAX_GROWTH * sum(each.stat().st_size for each in (bag.iterdir() if bag.is_dir() else [bag]))
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    caps = {resource.RLIMIT_AS: in_use + room, resource.RLIMIT_FSIZE: room}
    before = {kind: resource.getrlimit(kind) for kind in caps}
    try:
        for kind, (soft, hard) in before.items():
            if soft == resource.RLIM_INFINITY or caps[kind] < soft:
                resource.setrlimit(kind, (caps[kind], hard))
        yield
    except Exception as error:
        causes = (error, error.__cause__)
        if any(isinstance(each, MemoryError) or getattr(each, "errno", 0) == errno.EFBIG for each in causes):
            raise InputError(f"it unpacks to more than the limit of {room >> 20:,} MiB") from None
        raise
    finally:
        for kind, limits in before.items():
            resource.setrlimit(kind, limits)


class _Sampler:
    """Takes a row as a command arrives, at the body's pace; between commands, while the last one stands."""

    def __init__(self, body: Muscle, by_commands: bool) -> None:
        assert isinstance(body.clock, SteppedClock)
        self.rows: list[Row] = []
        self.routes: dict[str, list[tuple[str, Port]]] = {}
        self._body, self._clock = body, body.clock
        self._start = body.clock.now()
        self._period = 1 / (body.settings.decision_hz or USUAL_HZ)
        self._inverse = Inverse(body) if by_commands else None
        self._toolbox = Toolbox(body.manifest.tools)
        self._repeated = Actuators(body.embodiment).channels.keys()
        self._standing: dict[str, tuple[float, Any]] = {}
        self._due = -math.inf
        self._skipped: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def connect(self, topics: Mapping[str, str], decision: str) -> None:
        """Find the bag's topic for each of the body's. `topics` gives the bag's types."""
        embodiment = self._body.embodiment
        needed = {each.topic for each in embodiment.sensors if not each.spare}
        for port in embodiment.inputs:
            self._route("sensor", port, topics, (port.type,), needed=port.topic in needed)
        if self._inverse is None:
            self._route("decision", Port(decision, "", ""), topics, (STRING, DECISION), needed=True)
            return
        if not self._inverse.tools - {self._body.manifest.safe_tool}:
            raise InputError(
                f"no tool of {self._body.name} can be told from recorded commands, as only those that the "
                "embodiment declares can; name a topic of decisions with --decision"
            )
        found = [
            self._route("command", port, topics, VELOCITIES if port.type in VELOCITIES else (port.type,))
            for port in embodiment.outputs
        ]
        if not any(found):
            raise InputError(
                f"no commands were recorded on {' or '.join(port.topic for port in embodiment.outputs)}; "
                f"name a topic of decisions with --decision. The bag has: {', '.join(sorted(topics))}"
            )

    def take(self, time: float, messages: Iterable[tuple[str, Any]]) -> None:
        """The messages of one instant, `time` seconds into the bag."""
        self._clock.advance(max(0.0, self._start + time - self._clock.now()))
        once, said, commanded = {}, [], False
        for topic, message in messages:
            for role, port in self.routes[topic]:
                if role == "sensor":
                    self._body.deliver(port.topic, message)
                elif role == "decision":
                    said.append(message)
                elif port.topic in self._repeated:
                    self._standing[port.topic], commanded = (time, _as_type(message, port.type)), True
                else:
                    once[port.topic] = message
        lapsed = time - self._body.settings.stands_for
        standing = {topic: message for topic, (since, message) in self._standing.items() if since >= lapsed}
        situation, fault = self._body.observe()
        due = time >= self._due + self._period * (-0.1 if commanded else 0.5)
        if standing and due and not once:
            self._due = self._period + (self._due if time - self._due < 2 * self._period else time)
            said.append(standing)
        for each in [*said, *({topic: message} for topic, message in once.items())]:
            if situation is None:
                self._skip("came while a sensor was stale or there was nothing to decide", fault)
            elif (decision := self._decision(each, time)) is not None:
                self.rows.append(Row(snapshot(situation), decision))

    def notes(self) -> list[str]:
        return [
            f"{count:,} of {len(self.rows) + self._skipped.total():,} samples {why}"
            + (f" (the first: {self._examples[why]})." if self._examples[why] else ".")
            for why, count in self._skipped.items()
        ]

    def _decision(self, recorded: Any, time: float) -> Decision | None:
        if self._inverse:
            call = self._inverse.call_for(recorded)
            return call or self._skip("matched no tool", f"{', '.join(recorded)} at {time:.1f} s")
        try:
            if hasattr(recorded, "data"):
                text = recorded.data.strip()
                said = decision_from_data(parse_json(text) if text[:1] == "{" else text)
            elif len(recorded.refusal) or recorded.source == "guess":
                return self._skip("were refusals or guesses", "")
            else:
                said = decision_from_data(
                    {"tool": recorded.tool, "arguments": parse_json(recorded.arguments.json or "{}")}
                )
            self._toolbox.check(said)
        except ValueError as error:
            return self._skip("were no valid call", str(error))
        return as_call(said) if self._toolbox.specs else said

    def _skip(self, why: str, example: str) -> Any:
        self._skipped[why] += 1
        self._examples.setdefault(why, example)

    def _route(
        self, role: str, port: Port, topics: Mapping[str, str], types: tuple[str, ...], needed: bool = False
    ) -> bool:
        """A relative name may be under a namespace in the bag, if only one is."""
        name = f"/{self._body.name}{port.topic[1:]}" if port.topic[0] == "~" else f"/{port.topic.lstrip('/')}"
        found = (
            [name]
            if name in topics
            else [each for each in topics if port.topic[0] != "/" and each.endswith(name)]
        )
        if len(found) > 1:
            raise InputError(
                f"{port.topic} could be {' or '.join(found)}; give the full name in the embodiment"
            )
        if not found and needed:
            advice = "; record it too, or mark its sensors `optional`" if role == "sensor" else ""
            raise InputError(
                f"{name} was not recorded{advice}. The bag has {', '.join(sorted(topics)):.1000}"
            )
        for topic in found:
            if topics[topic] not in types:
                raise InputError(f"{topic} holds {topics[topic]}, not {' or '.join(types)}")
            self.routes.setdefault(topic, []).append((role, port))
        return bool(found)


def _as_type(message: Any, kind: str) -> Any:
    """A recorded velocity, stamped or not, as the embodiment has it."""
    if kind not in VELOCITIES:
        return message
    twist = getattr(message, "twist", message)
    return twist if kind == TWIST else SimpleNamespace(twist=twist)
