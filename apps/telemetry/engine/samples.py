from dataclasses import dataclass, field

import numpy as np

from apps.common.engine.arrays import Bools, Floats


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

    def followed_by(self, later: "Samples") -> "Samples":
        return Samples(
            np.concatenate((self.time_s, later.time_s)),
            np.concatenate((self.value, later.value)),
            np.concatenate((self.live, later.live)),
        )
