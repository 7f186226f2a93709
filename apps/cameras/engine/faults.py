"""Faults of a picture that decodes without error: dark, frozen, or patched up by a decoder before it reached us."""

import math
from itertools import pairwise

import cv2
import numpy as np

from apps.common.engine.arrays import Floats, Pixels

FROZEN_AFTER_S = 2.0
_LEAST_REPEATS = 3
_UNTIMED_REPEATS = 10
_STILL, _FLICKER = 0.04, 9.0  # mean square change, in grey levels
# Changes in a row that prove a picture live, if they come faster than key frames do.
_LIVE_CHANGES, _LIVE_STEP_S = 6, 0.6

# In grey levels: nearly black whatever the camera; and dim, where that is also far below the reference frame.
_BLACK, _DIM, _DIMMED_SHARE = 30, 60, 0.45


def brightness(grey: Pixels) -> float:
    """The grey level that a tenth of the picture exceeds. A lamp or a printed clock covers less than that."""
    return float(np.percentile(grey[:: max(len(grey) // 40, 1), :: max(grey.shape[1] // 60, 1)], 90))


def is_dark(grey: Pixels, reference_brightness: float) -> bool:
    """Whether lack of light explains why this picture gave no reading."""
    return brightness(grey) < min(max(_DIMMED_SHARE * reference_brightness, _BLACK), _DIM)


class Stillness:
    """Tells a frozen picture from a still scene, which a working sensor's noise keeps changing."""

    def __init__(self) -> None:
        self.samples: Pixels | None = None
        self.since_s: float | None = None
        self.repeats = 0
        self.flickers = 0.0
        self.last_s, self.changes = math.nan, 0
        self.has_moved = False  # whether the last frame differed plainly from the one before

    @property
    def is_live(self) -> bool:
        """Whether the last frames rule out a frozen picture. One large change may be the decoder's."""
        return self.changes >= _LIVE_CHANGES

    def is_frozen(self, grey: Pixels, time_s: float | None) -> bool:
        height, width = grey.shape
        # The top and the bottom are left out: a recorder goes on printing its clock over a frozen picture.
        samples = grey[height // 8 : -height // 8 : max(height // 20, 1), :: max(width // 32, 1)].copy()
        change = math.inf if self.samples is None else cv2.norm(samples, self.samples, cv2.NORM_L2SQR) / samples.size
        self.samples, now_s = samples, math.nan if time_s is None else time_s
        self.changes = self.changes + 1 if change > _STILL and abs(now_s - self.last_s) < _LIVE_STEP_S else 0
        self.last_s, self.has_moved = now_s, _FLICKER < change < math.inf
        # An encoder's key frame disturbs even a frozen picture a little, for a frame or two.
        self.flickers = self.flickers + 1 if change > _STILL else max(self.flickers - 0.5, 0.0)
        if change > _FLICKER or self.flickers > 3:
            self.repeats, self.flickers, self.since_s = 0, min(self.flickers, 3.0), time_s
        else:
            self.repeats += 1
        if time_s is None or self.since_s is None:
            return self.repeats >= _UNTIMED_REPEATS
        return self.repeats >= _LEAST_REPEATS and time_s - self.since_s >= FROZEN_AFTER_S


_ROWS = 14
# Root mean squares, in grey levels.
_SAME, _VARIED = 1.0, 4.0
_FILLER = 128

# A JPEG that has lost blocks goes on further sideways, so two rows at a block's border do not belong together.
_BLOCK_PX, _FAINT_STEP = 8, 0.4  # the second in grey levels
_TORN, _WHOLE = 3.0, 1.8  # the step at a border over those beside it; heavy compression gives up to about 2
_FLATTENED = 0.85  # of the reference's step, which includes its noise. Set on clips coded with H.264 at QP 40


class Smears:
    """Notices a picture in which one row is repeated, which is filled in with grey, or which is torn."""

    def __init__(self, reference: Pixels) -> None:
        self.varied = _changes(_rows(reference)) > _VARIED
        (self.steps, usual), self.brightness = _seams(reference), brightness(reference)
        self.whole = self.steps < _WHOLE * usual

    def found_in(self, grey: Pixels) -> bool:
        steps, usual = _seams(grey)
        if (seams := self.whole & (steps > _TORN * usual)).any():
            # Heavy compression flattens the blocks, so that a step which is no more than the scene's own stands out.
            scene = _FLATTENED * self.steps * min(brightness(grey) / max(self.brightness, 1), 1)
            if (seams & (steps > _TORN * scene)).any():
                return True
        rows = _rows(grey)
        repeated = rows[1:][self.varied & (_changes(rows) < _SAME)]
        # Rows that are black or white throughout are only badly lit.
        return any(row.std() > 2 * _VARIED or np.abs(row - _FILLER).max() <= 2 for row in repeated)


def _seams(grey: Pixels) -> tuple[Floats, Floats]:
    """The step at each border between blocks, and the usual one there, summed over its left and its right half."""
    count = len(grey) // _BLOCK_PX - 1
    rows = [grey[_BLOCK_PX + offset :: _BLOCK_PX][:count] for offset in (-2, -1, 0, 1)]
    halves = (slice(grey.shape[1] // 2), slice(grey.shape[1] // 2, None))
    steps = [cv2.absdiff(upper, lower) for upper, lower in pairwise(rows)]
    above, at, below = (
        np.hstack([cv2.reduce(step[:, half], 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for half in halves]) for step in steps
    )
    is_picture = np.minimum(above, below) > 0  # and not a black border, or a caption's bar
    return at * is_picture.astype(float), np.maximum(
        np.maximum(above, below), np.median(at) + _FAINT_STEP * grey.shape[1] / 2
    )


def _rows(grey: Pixels) -> Floats:
    return grey[:: len(grey) // _ROWS, ::4].astype(np.float32)


def _changes(rows: Floats) -> Floats:
    steps = rows[1:] - rows[:-1]
    return np.sqrt(np.einsum("ij,ij->i", steps, steps) / steps.shape[1])
