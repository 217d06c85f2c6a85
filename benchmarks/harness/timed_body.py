"""The real body executable. Its samples are the times of its ticks, and it imports nothing more."""

import time

from harness.child import new_samples
from plexa_space.ros import body_main
from scp_body import SCPBody


def main() -> None:
    samples, tick = new_samples(), SCPBody.guarded_tick
    SCPBody.guarded_tick = lambda body: (samples.append(time.monotonic()), tick(body))
    body_main.main()
