"""How much of the belt its load covers. A load is lumpy, and a bare belt has only streaks that run with it.

Fine material may show neither. So a belt is empty only if its streaks show where a load would lie.
"""

import cv2
import numpy as np

from apps.common.engine.arrays import Floats, medians
from apps.plant.engine.cross_section import usual_area_m2

# As shares of the distance between the belt's edges.
_MARGIN = (0.015, 0.06)  # nearly always bare
_LEAST_COVER, _LEAST_SEEN = 0.1, 0.3
# A column is loaded if it is this much rougher than the margins. Set on the development sites.
_ROUGHER, _SMOOTH = 1.6, 0.25  # the second in grey levels
_PLAINLY_ROUGHER = 2.5
_NOISY = 0.04  # of the brightness: such noise could hide a load, so the belt is not called empty
_MIDDLE = 0.15  # to either side of the belt's own
_LEAST_STREAK, _STREAK_NOISE = 0.15, 0.2  # grey levels, and a share of the noise. Set on the development sites
_CENTRAL = 0.03  # of the belt's width: ragged edges and shadows move the load's middle by less
_FURTHER = 0.2  # a small load lies deep in the trough, and so looks narrower by up to this share


def find_load(
    cells: Floats, shares: Floats, belt_width_mm: float, sees_both_edges: bool
) -> tuple[float, float | None] | None:
    """The load's cross-section in percent of a full belt's, and how far its middle is past the belt's, in mm.

    `cells` is (along, across), and `shares` is each column's place, from 0 at one edge to 1 at the other. With one
    edge in view the load is taken to be central. An empty belt has no middle. None if too little of the belt shows,
    or neither lumps nor streaks do.
    """
    chosen = (shares > _MARGIN[0]) & (shares < (1 - _MARGIN[0] if sees_both_edges else 0.5))
    cells, shares = cells[:, chosen], shares[chosen]
    if len(shares) < 10 or shares[0] > _MARGIN[1] or shares[-1] < (1 - _MARGIN[1] if sees_both_edges else _LEAST_SEEN):
        return None
    # The median along the belt passes over a shadow or a caption that crosses it.
    bends = np.abs(cells[:-4] + cells[4:] - 2 * cells[2:-2]).astype(np.float32)
    roughness = np.log(medians(np.asarray(cv2.blur(bends, (3, 1)), np.float32)) + _SMOOTH)
    margins = [roughness[ends] for ends in (shares < _MARGIN[1], shares > 1 - _MARGIN[1]) if ends.any()]
    bare = np.mean([medians(margin) for margin in margins])
    # Halfway between the two, where the load is plain, so that the blur does not widen it.
    threshold = max(bare + np.log(_ROUGHER), (bare + np.quantile(roughness, 0.85)) / 2)
    first, end = _rough_run(roughness - threshold, sees_both_edges)
    step = float(shares[1] - shares[0])
    near = float(shares[0]) + (first - 0.5) * step
    far = near + (end - first) * step if sees_both_edges else 1 - near
    least_cover = _LEAST_COVER / (1 if sees_both_edges else 2)
    if (end - first) * step < least_cover:
        is_plain = np.exp(bare) < _NOISY * cells.mean() and (sees_both_edges or shares[-1] > 0.45)
        return (0.0, None) if is_plain and _has_streaks(cells[:, np.abs(shares - 0.5) < _MIDDLE]) else None
    # A load that is only just rough enough shows in patches, and would read as a small one.
    if medians(roughness[first:end]) < bare + np.log(_PLAINLY_ROUGHER):
        wide_first, wide_end = _rough_run(roughness - bare - np.log(_ROUGHER) / 2, sees_both_edges)
        if (wide_end - wide_first - end + first) * step > least_cover:
            return None
    width_m, cover = belt_width_mm / 1000, (far - near) * (1 + _FURTHER * (1 - far + near))
    fill_percent = 100 * usual_area_m2(width_m, cover) / usual_area_m2(width_m)
    return fill_percent, ((near + far) / 2 - 0.5) * belt_width_mm if sees_both_edges else None


def side_of(offset_mm: float, belt_width_mm: float) -> str:
    """Where a load lies, as far as its measured offset can show."""
    return "middle" if abs(offset_mm) < _CENTRAL * belt_width_mm else "right" if offset_mm > 0 else "left"


def _rough_run(excess: Floats, sees_both_edges: bool) -> tuple[int, int]:
    """The first of the rough columns, and one past the last. With one edge in view, they reach the belt's middle."""
    totals = np.append(0, np.cumsum(np.clip(excess, -0.4, 0.4)))
    end = int(np.argmax(totals - np.minimum.accumulate(totals))) if sees_both_edges else len(excess)
    return int(np.argmin(totals[: end + 1])), end


def _has_streaks(cells: Floats) -> bool:
    """Whether fine lines run along most of these columns. A heap's shading is too gradual, and its edges too few."""
    if cells.shape[1] < 5:
        return False
    lines = cells[:, :-2] + cells[:, 2:] - 2 * cells[:, 1:-1]
    noise = medians(np.abs(lines[2:] - lines[:-2]).ravel())
    return bool(medians(np.abs(medians(lines))) > _LEAST_STREAK + _STREAK_NOISE * noise)
