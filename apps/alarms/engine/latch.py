"""On-delay and off-delay, which keep an alarm from chattering."""

from typing import NamedTuple

# Sample times jitter, and a reading 2.98 s after another has waited three samples.
SLACK_S = 0.05


class Latch(NamedTuple):
    on: bool = False
    # Since when the input has disagreed with `on`.
    since_s: float | None = None

    def step(self, holds: bool, time_s: float, on_delay_s: float, off_delay_s: float) -> "Latch":
        if holds == self.on:
            return self.interrupted()
        since_s = time_s if self.since_s is None else min(self.since_s, time_s)
        if time_s - since_s >= (off_delay_s if self.on else on_delay_s) - SLACK_S:
            return Latch(holds)
        return Latch(self.on, since_s)

    def interrupted(self) -> "Latch":
        """After a time without evidence, a delay starts again."""
        return self if self.since_s is None else Latch(self.on)
