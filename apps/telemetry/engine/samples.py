from dataclasses import dataclass, field

import numpy as np

from apps.common.engine.arrays import Bools, Floats
from apps.plant.engine.description import STALE_PERIODS

CLOCK_TOLERANCE_S = 60  # that a sender may be ahead of the server
FEWEST_STEPS = 5
LONGEST_HISTORY_PERIOD_S = 900


@dataclass(frozen=True)
class Samples:
    """One sensor's readings in time order. Times are epoch seconds."""

    time_s: Floats = field(default_factory=lambda: np.empty(0))
    value: Floats = field(default_factory=lambda: np.empty(0))
    live: Bools = field(default_factory=lambda: np.empty(0, bool))

    def __len__(self) -> int:
        return len(self.time_s)

    def after(self, time_s: float) -> "Samples":
        first = self.time_s.searchsorted(time_s, "right")
        return Samples(self.time_s[first:], self.value[first:], self.live[first:])

    def until(self, time_s: float) -> "Samples":
        end = self.time_s.searchsorted(time_s + 5e-7, "right")
        return self if end == len(self) else Samples(self.time_s[:end], self.value[:end], self.live[:end])

    def history_period_s(self) -> float:
        """The usual time between the readings that did not come live, or 0 if there are too few to tell.

        A historian often keeps a reading a minute of a sensor that reports every second, and those are no gaps.
        """
        steps_s = np.diff(self.time_s)[~self.live[1:]]
        return min(float(np.median(steps_s)), LONGEST_HISTORY_PERIOD_S) if len(steps_s) >= FEWEST_STEPS else 0

    def stale_s(self, live_stale_s: float) -> Floats:
        """For each reading, the longest time to its neighbour that is no gap."""
        return np.where(self.live, live_stale_s, max(live_stale_s, STALE_PERIODS * self.history_period_s()))

    def followed_by(self, later: "Samples") -> "Samples":
        return Samples(
            np.concatenate((self.time_s, later.time_s)),
            np.concatenate((self.value, later.value)),
            np.concatenate((self.live, later.live)),
        )
