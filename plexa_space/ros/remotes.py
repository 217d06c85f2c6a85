"""A space's end of the topics between it and its bodies, which it finds by their latched manifests."""

from __future__ import annotations

import logging
import time
from functools import partial
from typing import Any

from rclpy.node import Node
from scp_msgs import msg

from plexa_space.space import Space
from scp_body.messages import Decided, Manifest, Reply, Status, ToBody
from scp_body.ros.codec import decode, enclose, encode
from scp_body.ros.qos import LATCHED, NEWS, QUEUE
from scp_body.ros.topics import Topics, stamp

log = logging.getLogger(__name__)
MANIFEST_TYPE = "scp_msgs/msg/Manifest"
WATCH_FOR = 60.0
"""Seconds for which every decision is followed, after someone has last looked into the space."""


def _address(manifest: Any) -> tuple[str, ...]:
    names = ("node", "state_topic", "events_topic", "decisions_topic", "tool_calls_topic", "inbox_topic")
    return tuple(getattr(manifest, name) for name in names)


class Remote:
    """The topics of one body. They stay through its restarts."""

    def __init__(self, node: Node, space: Space, announced: Any) -> None:
        self.announced = announced
        self._node = node
        self._space = space
        self._manifest: Manifest | None = None
        self._left = False
        self._topics, self._watching = Topics(node), Topics(node)
        try:
            self._topics.hear(msg.State, announced.state_topic, NEWS, self._status)
            self._topics.hear(msg.Event, announced.events_topic, QUEUE, space.receive)
            self._replies = self._topics.publisher(msg.Reply, announced.tool_calls_topic, QUEUE)
            # Made last: a body that has heard its briefing has then found the others.
            self._inbox = self._topics.publisher(msg.Envelope, announced.inbox_topic, QUEUE)
        except Exception:
            self.close()
            raise

    def join(self, manifest: Manifest) -> None:
        if manifest == self._manifest:
            return  # It was activated again. Its status says that too, and in order with its goodbye.
        self._manifest, self._left = manifest, False
        log.info("%s has joined", manifest.body)
        self._space.attach(manifest.body, self._send)
        self._space.receive(manifest)

    def watch(self, wanted: bool) -> None:
        """Follow its decisions, or not. While nobody does, the body need not publish them."""
        if not wanted:
            self._watching.close()
        elif not self._watching:
            self._watching.hear(msg.Decision, self.announced.decisions_topic, QUEUE, self._decided)

    def close(self) -> None:
        self._manifest = None
        self._watching.close()
        self._topics.close()

    def _send(self, message: ToBody) -> None:
        if self._manifest is None:
            return
        if isinstance(message, Reply):
            self._replies.publish(encode(message, stamp=stamp(self._node)))
        else:
            self._inbox.publish(enclose(message))

    def _status(self, status: Status) -> None:
        if self._manifest is None or status.session != self._manifest.session:
            return
        if self._left and not status.leaving:
            self._space.receive(self._manifest)
        self._left = status.leaving
        self._space.receive(status)

    def _decided(self, decided: Decided) -> None:
        if decided.refusal is None:  # A refused one has come by the inbox.
            self._space.receive(decided)


class Remotes:
    """All bodies whose manifests name this node as their space, in any namespace."""

    def __init__(self, node: Node, space: Space) -> None:
        self._node = node
        self._space = space
        self._by_name: dict[str, Remote] = {}
        self._known_topics: set[str] = set()
        self._watch_until = 0.0
        self._topics = Topics(node)
        self._topics.hear(msg.Envelope, "~/inbox", QUEUE, space.receive)
        self._topics.hear(msg.Escalation, "~/escalations", QUEUE, space.receive)

    def look(self) -> None:
        """Subscribe to any manifest that is new in the graph."""
        for topic, types in self._node.get_topic_names_and_types():
            if MANIFEST_TYPE in types and topic not in self._known_topics:
                self._known_topics.add(topic)
                self._topics.subscribe(msg.Manifest, topic, LATCHED, partial(self._meet, topic))
        for remote in self._by_name.values():
            remote.watch(time.monotonic() < self._watch_until)

    def watch_decisions(self) -> bool:
        """Have the space's listeners see every decision for a while. Returns whether they did already."""
        now = time.monotonic()
        before, self._watch_until = self._watch_until, now + WATCH_FOR
        return now < before

    def close(self) -> None:
        self._topics.close()
        while self._by_name:
            self._by_name.popitem()[1].close()

    def _meet(self, topic: str, announced: Any) -> None:
        if announced.space != self._node.get_fully_qualified_name():
            return
        manifest = decode(announced)
        remote = self._by_name.get(manifest.body)
        if remote and _address(remote.announced) != _address(announced):
            present = manifest.body in (each.body for each in self._space.manifests())
            if present and remote.announced.node != announced.node:
                log.error("ignoring %s: %s is named %r too", topic, remote.announced.node, manifest.body)
                return
            self._by_name.pop(manifest.body).close()
        if manifest.body not in self._by_name:
            self._by_name[manifest.body] = Remote(self._node, self._space, announced)
        self._by_name[manifest.body].join(manifest)
