"""Whether a belt was running."""

import numpy as np

from apps.common.engine.arrays import Bools, Floats
from apps.telemetry.engine.samples import Samples

STOPPED_SHARE = 0.02  # of the rated speed


def running_at(time_s: Floats, speed: Samples, rated_mps: float, stale_s: float) -> Bools:
    """False only where a fresh speed reading shows the belt stopped. A belt of unknown speed counts as running."""
    stopped = np.abs(speed.value) < STOPPED_SHARE * rated_mps
    if not stopped.any():
        return np.ones(len(time_s), bool)
    latest = speed.time_s.searchsorted(time_s, "right") - 1
    return ~((latest >= 0) & stopped[latest] & (time_s - speed.time_s[latest] < stale_s))
