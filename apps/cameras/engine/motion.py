"""Whether the belt runs, from how its surface changes between two looks.

A second apart, a running belt shows another piece of itself, so nothing is tracked: either its lumps and marks have
been replaced, or its streaks and edges have. The surface is judged in *lanes* that run with the belt, each by the
median along it, so that a clock, a caption or a person changes none of them.
Arrays are (along, across), in grey levels.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from apps.cameras.engine.reading import Motion
from apps.common.engine.arrays import Bools, Floats

_LANE = 6  # cells
_LONGEST_GAP_S = 15  # over longer, shadows move
# Comparisons. A stop needs three in a row, which takes longer than noticing a frozen picture. One change is no running.
_AGREEING, _REMEMBERED = 3, 8

# What a standing belt may change by: a floor in grey levels, multiples of the quietest lanes' noise, and a share of its
# own texture, which compression redraws. Set on the development sites and the real clips.
_LEAST_LUMPS, _NOISE_TIMES, _REDRAWN = 0.5, 2.2, 0.4
_LEAST_STREAK, _STREAK_ERRORS = 0.3, 4.0
_POSE_ERROR_PX, _MOST_SHAKE_ERROR_PX = 0.15, 0.4
_RUNNING_LANES = 3  # a box that is drawn round the belt crosses two
_MARKED_LANES, _MARKS, _LEAST_MARK = 3, 1.5, 0.25  # marks that stay put must outweigh the change by this much
_WANDER_PX, _WANDER_CELLS = (
    0.2,
    0.04,
)  # a standing belt's edges seem to move by less than these together
# Marks that stayed put while the edges moved are on the lens, or shadows. They prove no stop for this long.
_MISLED_S = 120
# A belt that stays this much further than that from where it was has run there, however slowly. Marks that it left
# where they were never prove a stop. It is a quarter of a percent of the belt's width: more than light moves an edge.
_DRIFT_CELLS = 0.25
_QUIET = 0.8  # of any limit: between this and the limit, the belt is not called stopped either


class Look(NamedTuple):
    time_s: float
    cells: Floats
    anchor: complex  # where one fixed point is in the frame, which shows how the camera shakes
    deviation_px: float  # NaN if the edges were not found


class MotionTracker:
    """Each look is compared with the last one that differed, so that a smooth belt's slow changes add up."""

    def __init__(self, cell_px: float) -> None:
        self.cell_px = cell_px
        self.baseline: Look | None = None
        self.before: Look | None = None  # the baseline before, if the last look was the first to differ
        self.last_s = self.misled_s = math.nan
        self.votes: deque[Motion] = deque(maxlen=_REMEMBERED)
        self.drift = _Drift(cell_px)

    def update(self, look: Look, is_seen: Bools, on_belt: Bools) -> Motion:
        """`is_seen` and `on_belt` are by column. Stopped needs proof, since it silences deviation alarms."""
        self.drift.follow(look)
        baseline, gap_s, self.last_s = self.baseline, look.time_s - self.last_s, look.time_s
        if baseline is None or not 0 < gap_s < _LONGEST_GAP_S:
            self.baseline, self.before = look, None
            self.votes.clear()
            return Motion.UNKNOWN
        vote = self._vote(baseline, look, is_seen, on_belt)
        if vote == Motion.RUNNING and self.before and self._vote(self.before, look, is_seen, on_belt) != Motion.RUNNING:
            # A running belt does not go back to how it looked before: the one look between was spoilt.
            self.votes[-1] = vote = Motion.UNKNOWN
            self.baseline = look
        if vote == Motion.RUNNING:
            self.drift.is_on_lens = None
        elif vote == Motion.STOPPED and self.drift.left_behind(look, is_seen, on_belt):
            vote = Motion.UNKNOWN
        has_started = vote == Motion.RUNNING and Motion.RUNNING not in list(self.votes)[-1:]
        self.votes.append(vote)
        self.before = baseline if has_started else None
        is_spent = look.time_s - baseline.time_s > _LONGEST_GAP_S or math.isnan(baseline.deviation_px)
        if vote == Motion.RUNNING or is_spent:
            self.baseline = look
        latest = list(self.votes)[-_AGREEING:]
        if Motion.RUNNING in latest and self.votes.count(Motion.RUNNING) > 1:
            return Motion.RUNNING
        return Motion.STOPPED if latest.count(Motion.STOPPED) == _AGREEING else Motion.UNKNOWN

    def _vote(self, earlier: Look, look: Look, is_seen: Bools, on_belt: Bools) -> Motion:
        error_px = _POSE_ERROR_PX + min(abs(look.anchor - earlier.anchor), _MOST_SHAKE_ERROR_PX)
        vote = compare(earlier.cells, look.cells, is_seen, on_belt, error_px / self.cell_px)
        wander = abs(look.deviation_px - earlier.deviation_px) / (error_px + _WANDER_PX + _WANDER_CELLS * self.cell_px)
        if wander > 1:
            self.misled_s = look.time_s if vote == Motion.STOPPED else self.misled_s
            return Motion.RUNNING
        is_doubted = not wander < _QUIET or 0 <= look.time_s - self.misled_s < _MISLED_S
        return Motion.UNKNOWN if vote == Motion.STOPPED and is_doubted else vote


class _Drift:
    """Remembers the look from before the belt last moved sideways, to tell the lens's marks from the belt's."""

    def __init__(self, cell_px: float) -> None:
        self.reach_px = _POSE_ERROR_PX + _WANDER_PX + (_WANDER_CELLS + _DRIFT_CELLS) * cell_px
        self.place_px, self.looks_away = math.nan, 0
        self.at_place: Floats | None = None
        self.before_moving: Floats | None = None
        self.is_on_lens: bool | None = None  # worked out once for each stop

    def follow(self, look: Look) -> None:
        if math.isnan(look.deviation_px):
            return
        self.looks_away = 0 if abs(look.deviation_px - self.place_px) < self.reach_px else self.looks_away + 1
        if self.looks_away == _AGREEING or self.at_place is None:
            self.before_moving, self.place_px, self.looks_away = self.at_place, look.deviation_px, 0
            self.is_on_lens = None
        if not self.looks_away:
            self.at_place = look.cells

    def left_behind(self, look: Look, is_seen: Bools, on_belt: Bools) -> bool:
        """Whether this look's marks were there before the move."""
        if self.is_on_lens is None and self.before_moving is not None:
            self.is_on_lens = _changes(self.before_moving, look.cells, is_seen, on_belt, 0)[1]
        return bool(self.is_on_lens)


def compare(before: Floats, after: Floats, is_seen: Bools, on_belt: Bools, error_cells: float) -> Motion:
    """What two looks say on their own. `error_cells` is how well they are in register."""
    change, marks_stay = _changes(before, after, is_seen, on_belt, error_cells)
    if change > 1:
        return Motion.RUNNING
    return Motion.STOPPED if marks_stay and change < _QUIET else Motion.UNKNOWN


def _changes(before: Floats, after: Floats, is_seen: Bools, on_belt: Bools, error_cells: float) -> tuple[float, bool]:
    """The change, as a share of what a standing belt's may be, and whether enough lanes have marks that stay put."""
    seen = is_seen.reshape(-1, _LANE).all(axis=1)
    lanes = seen & on_belt.reshape(-1, _LANE).any(axis=1)
    if lanes.sum() < _RUNNING_LANES:
        return 0, False
    # Flicker, exposure and drifting dust change the brightness and the contrast smoothly.
    before, after = _detail(before), _detail(after)
    power_before, power_after = (cv2.blur(np.abs(detail), (25, 25)) + 0.5 for detail in (before, after))
    gain = np.sqrt(np.clip(power_after / power_before, 0.5, 2))
    change, mean = after / gain - before * gain, (before + after) / 2
    streak_change, streaks = _middle(change), _middle(mean)
    slope = np.abs(np.gradient(streaks))
    lump_change, marks = _by_lane(change - streak_change), _by_lane(mean - streaks)
    noise = np.quantile(lump_change[seen], 0.25)
    lumps = lump_change / (_LEAST_LUMPS + _NOISE_TIMES * noise + (_REDRAWN + error_cells) * marks)
    allowed = _LEAST_STREAK + _STREAK_ERRORS * np.repeat(lump_change, _LANE) / np.sqrt(len(change))
    allowed += error_cells * cv2.dilate(slope[None], np.ones((1, 3), np.uint8))[0] * 2 + 0.05 * np.abs(streaks)
    lines = (np.abs(streak_change) * on_belt / allowed).reshape(-1, _LANE).max(axis=1)
    excess = np.sort(np.maximum(lumps, lines)[lanes])
    inner = seen & on_belt.reshape(-1, _LANE).all(axis=1)
    stay_put = np.count_nonzero(inner & (marks > _MARKS * lump_change + _LEAST_MARK))
    return float(excess[-_RUNNING_LANES]), bool(stay_put >= _MARKED_LANES)


def _detail(cells: Floats) -> Floats:
    return cells - cv2.blur(cells, (7, 7))


def _middle(values: Floats) -> Floats:
    """The mean of each column's middle half."""
    quarter = len(values) // 4
    return np.sort(values, axis=0)[quarter:-quarter].mean(axis=0)


def _by_lane(values: Floats) -> Floats:
    """The usual size of the values in each lane."""
    return _middle(np.abs(values).reshape(len(values), -1, _LANE).mean(axis=2))
