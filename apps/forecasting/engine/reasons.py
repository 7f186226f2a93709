"""Why the forecast leaves the warning levels, in words for the early warning."""

import numpy as np

from apps.common.engine.arrays import Floats

EMPTY_SHARE = 0.15  # of the larger of the load now and the load to come


def reason(change: float, causes: Floats, load: Floats, step: int, step_s: int) -> str:
    """For the move by `change` up to this step, from 0. `load` starts with the present."""
    shares = causes[:, step] * np.sign(change)
    cause = int(shares.argmax())
    if shares[cause] <= 0.3 * abs(change):
        return "the belt is drifting"
    if cause == 1:
        return "the belt's speed has changed"
    if cause == 2:
        return f"a crooked stretch of belt comes round in {(step + 1) * step_s} s"
    now, then = load[0], load[step + 1]
    least = EMPTY_SHARE * max(now, then)
    if not abs(then - now) > least:
        return "the belt is still following a change of load"
    seconds = int(np.argmax((load - now) / (then - now) >= 0.5)) * step_s
    if then > now:
        return f"{'load' if now <= least else 'a heavier load'} arrives in {seconds} s"
    return f"the belt runs empty in {seconds} s" if then <= least else f"a lighter load arrives in {seconds} s"
