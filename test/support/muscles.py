"""A muscle on a bench: time that the test moves, messages that it makes, and a record of the commands."""

import math
from types import SimpleNamespace

from scp_body.bindings import Carrier, Embodiment, Muscle
from scp_body.clock import SteppedClock
from scp_body.loading import parse_data, validate

ROVER = """
name: rover
sensors:
  - {name: scan, topic: scan, type: sensor_msgs/LaserScan, sectors_deg: {front: [-20, 20]}, range: [0, 5]}
actuators:
  - {name: speed, topic: cmd_vel, type: geometry_msgs/Twist, field: linear.x, range: [-1, 1]}
tools:
  - {name: drive, parameters: {speed: {min: 0, max: 1}}, set: {speed: $speed}}
  - {name: stop, safe: true}
"""


def embodiment(text=ROVER, **changes):
    return validate(Embodiment, parse_data(text, "test") | changes, "test")


def message(**fields):
    """A stand-in whose nested mappings are messages too."""
    return SimpleNamespace(
        **{name: message(**value) if isinstance(value, dict) else value for name, value in fields.items()}
    )


def scan(ranges=3.0, **fields):
    """A full turn that starts straight ahead, as a TurtleBot3's does."""
    ranges = [ranges] * 360 if isinstance(ranges, float) else ranges
    usual = {"angle_min": 0.0, "angle_increment": math.tau / len(ranges), "range_min": 0.12, "range_max": 3.5}
    return message(ranges=ranges, **usual | fields)


class Bench(Carrier):
    """`feeds` has, by topic, the message that comes before each tick."""

    def __init__(self, declared=None, kind=Muscle, *, build=None, **options):
        self.clock = SteppedClock()
        build = build or (lambda **options: kind(embodiment=declared or embodiment(), **options))
        self.body = build(clock=self.clock, **options)
        self.feeds = {"scan": scan()}
        self.sent, self.requests, self.moving = [], [], False
        self.body.attach(self)

    def send(self, command):
        self.sent.append(command)

    def request(self, request, reply):
        self.requests.append((request, reply))

    def alive(self, moving):
        self.moving = moving

    def run(self, seconds=1 / 60):
        for _ in range(round(seconds * 60)):
            for topic, each in self.feeds.items():
                self.body.deliver(topic, each)
            self.body.guarded_tick()
            self.clock.advance(1 / 60)
        return self

    @property
    def speeds(self):
        velocities = (each.fields.get("twist", each.fields) for each in self.sent if "cmd_vel" in each.topic)
        return [each.get("linear", {}).get("x", 0.0) for each in velocities]

    @property
    def fault(self):
        return self.body.stats()["fault"]
