"""A body's end of the topics between it and its space."""

from __future__ import annotations

from collections.abc import Callable

from rclpy.duration import Duration
from rclpy.node import Node
from scp_msgs import msg

from scp_body.messages import Decided, Escalation, Event, FromBody, Manifest, Status, ToBody
from scp_body.ros.codec import enclose, encode, to_counters
from scp_body.ros.qos import LATCHED, NEWS, QUEUE
from scp_body.ros.topics import Topics, stamp

LAST_WORDS = Duration(seconds=0.15)
"""How long a body that is leaving waits for its last messages to arrive."""


class BodyLink:
    """`space` is the full name of the space node. `send` may be called from any thread."""

    def __init__(self, node: Node, space: str, receive: Callable[[ToBody], object]) -> None:
        self._node = node
        self._topics = topics = Topics(node)
        self._outbox = topics.publisher(msg.Envelope, f"{space}/inbox", QUEUE)
        self._own = {
            Escalation: topics.publisher(msg.Escalation, f"{space}/escalations", QUEUE),
            Status: topics.publisher(msg.State, "~/state", NEWS),
            Event: topics.publisher(msg.Event, "~/events", QUEUE),
            Decided: topics.publisher(msg.Decision, "~/decisions", QUEUE),
        }
        self._names = {
            "space": space,
            "node": node.get_fully_qualified_name(),
            "state_topic": self._own[Status].topic_name,
            "events_topic": self._own[Event].topic_name,
            "decisions_topic": self._own[Decided].topic_name,
            "tool_calls_topic": topics.hear(msg.Reply, "~/tool_calls", QUEUE, receive).topic_name,
            "inbox_topic": topics.hear(msg.Envelope, "~/inbox", QUEUE, receive).topic_name,
        }
        # Made last: a space that has found this one has then found the others.
        self._manifest = topics.publisher(msg.Manifest, "~/manifest", LATCHED)

    def send(self, message: FromBody) -> None:
        """Building a ROS message is costly, so one that nobody listens to is not built."""
        if isinstance(message, Manifest):
            self._manifest.publish(encode(message, **self._names))
            return
        if isinstance(message, Decided) and message.refusal:
            self._outbox.publish(enclose(message))  # The space keeps these, but seldom follows the others.
        publisher = self._own.get(type(message), self._outbox)
        if not publisher.get_subscription_count():
            return
        if publisher is self._outbox:
            publisher.publish(enclose(message))
        elif isinstance(message, Status):
            publisher.publish(encode(message, stamp=stamp(self._node), counters=to_counters(message.stats)))
        else:
            publisher.publish(encode(message, stamp=stamp(self._node)))

    def close(self) -> None:
        for publisher in (self._outbox, self._own[Status]):
            publisher.wait_for_all_acked(LAST_WORDS)
        self._topics.close()
