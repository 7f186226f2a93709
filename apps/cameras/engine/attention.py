"""When a camera's readings call for its full frame rate. Otherwise one a second is enough for the alarm rules."""

import math
from collections import deque

from apps.plant.engine.levels import Levels

NEAR_SHARE = 0.85  # of a warning level
# A kick of 2 s that reaches the limit is at least halfway there in some sample, even if it is as sharp as a triangle
# and samples are a second apart. This share of the way leaves room for noise, and for samples 1.2 s apart.
JUMP_SHARE = 0.38
MEMORY_S = 1.3  # a jump is measured from any reading this recent, and from the last one however old
URGENT_S = 1.7  # longer than the rest of such a kick
HOLD_S = 2.5  # after a belt was near a level
BLIND_S = 3.0  # an edge that vanishes may have been kicked out of view; after this long it is the camera
# An encoder draws each key frame of a frozen picture a little differently, so only the frames between them show that
# it is frozen. Readings that stay this steady for this long get a check, of that much video, every so often.
STEADY_MM, STEADY_S, CHECK_S, CHECK_EVERY_S = 1.0, 2.5, 4.0, 30.0
CLOSE_FRAMES_S = 0.9  # frames further apart may all be key frames, and do not count towards a check


class Attention:
    """Times are in seconds on any one clock."""

    def __init__(self, number: int = 0) -> None:
        """Cameras of different numbers repeat their checks at different intervals, so that those spread out."""
        self._check_every_s = CHECK_EVERY_S - number % 32 / 4
        self._recent: deque[tuple[float, float]] = deque()
        self._near_until_s = self._urgent_until_s = self._checked_s = self._last_s = -math.inf
        self._check_left_s = 0.0
        self.last_was_near = False
        self._steady = (-math.inf, math.inf)  # since when the readings have stayed near which value

    def note(self, time_s: float, deviation_mm: float | None, levels: Levels) -> bool:
        """Takes in a reading, or None for a frame without one. Gives whether the frames before it are worth a look.

        They are throughout a kick, since a server that is briefly behind passes over some of them.
        """
        step_s, self._last_s = abs(time_s - self._last_s), time_s
        if self.is_checking and step_s < CLOSE_FRAMES_S:
            self._checked_s, self._check_left_s = time_s, self._check_left_s - step_s
        if deviation_mm is None:
            is_new = bool(self._recent) and 0 < time_s - self._recent[-1][0] < BLIND_S
            self._urgent_until_s = time_s + MEMORY_S if is_new else self._urgent_until_s
            return is_new
        while len(self._recent) > 1 and not 0 <= time_s - self._recent[0][0] <= MEMORY_S:
            self._recent.popleft()
        jumped = any(_is_jump(before_mm, deviation_mm, levels) for _, before_mm in self._recent)
        self._recent.append((time_s, deviation_mm))
        if abs(deviation_mm - self._steady[1]) > STEADY_MM:
            self._steady = time_s, deviation_mm
        elif abs(time_s - self._steady[0]) > STEADY_S and self._is_check_due(time_s) and not self.is_checking:
            self.note_frozen(time_s)
        self.last_was_near = is_near(deviation_mm, levels)
        came_near = self.last_was_near and not self.is_near(time_s)
        if self.last_was_near:
            self._near_until_s = time_s + HOLD_S
        if jumped or came_near:
            self._urgent_until_s = time_s + URGENT_S
        return self.is_urgent(time_s)

    def note_frozen(self, time_s: float) -> None:
        """Or that it may be. The check goes on for as long as it finds the picture frozen."""
        self._checked_s, self._check_left_s = time_s, CHECK_S

    def note_moved(self, time_s: float) -> None:
        """A picture that keeps changing plainly needs no check."""
        self._steady = time_s, self._steady[1]

    def note_live(self, time_s: float) -> None:
        self.note_moved(time_s)
        self._check_left_s = 0

    @property
    def is_checking(self) -> bool:
        """Whether the picture may be frozen."""
        return self._check_left_s > 0

    def is_check_late(self, time_s: float) -> bool:
        """Whether a busy server has kept a check from its frames for so long that the next one would be due."""
        return self.is_checking and self._is_check_due(time_s)

    def _is_check_due(self, time_s: float) -> bool:
        return abs(time_s - self._checked_s) > self._check_every_s

    def is_near(self, time_s: float) -> bool:
        """Whether the belt is near a warning level or beyond it, or has just been."""
        return 0 < self._near_until_s - time_s <= HOLD_S + BLIND_S

    def is_urgent(self, time_s: float) -> bool:
        """Whether a kick may be under way."""
        return 0 < self._urgent_until_s - time_s <= HOLD_S + BLIND_S


def is_near(deviation_mm: float, levels: Levels) -> bool:
    return abs(deviation_mm) > NEAR_SHARE * levels.warning_mm(deviation_mm)


def _is_jump(before_mm: float, after_mm: float, levels: Levels) -> bool:
    """A kick starts inside the warning levels."""
    limit_mm = levels.limit_right_mm if after_mm > before_mm else -levels.limit_left_mm
    return not levels.is_out(before_mm) and (after_mm - before_mm) / (limit_mm - before_mm) > JUMP_SHARE
