"""Whether a picture, and the idlers found in it, can be believed."""

from collections.abc import Sequence

import numpy as np

from apps.common.engine.arrays import Floats
from apps.inspections.engine.geometry import Side, View
from apps.inspections.engine.readings import MeasuredIdler, RobotReading, Status

# How far the picture's middle may be from where the board puts the lens's axis, as a share of its place.
MAX_RESCALING = 0.04
MAX_OFF_AXIS = 0.12

MAX_FRAME_MISFIT = 40  # squared standard deviations: a bank of 10° and a belt 4% narrow come to about 25
MAX_WIDTH_ERROR = 0.04  # of the belt's width: wear, stretch, and the gaps between rolls
# A belt that measures this far from its width may do so because a tip was misplaced.
SUSPECT_WIDTH_ERROR_MM = 12
MAX_TIP_DOUBT_IF_NARROW = 0.2
MAX_TIP_DOUBT_IF_WIDE = 0.05  # wear makes a belt narrower, but never wider

# One idler has no partner to check it against.
MIN_CONFIDENCE_ALONE = 0.85
MAX_TIP_DOUBT_ALONE = 0.1  # a misplaced tip also hides a bank
MAX_BOX_WIDTH_ALONE = 1.7  # times the roll's; the detector's boxes have a margin


def is_calibrated_for(view: View, size: Floats) -> bool:
    """Where the camera file gives no size, its board does: the lens's axis is at about the picture's middle."""
    if view.camera.picture_size:
        return view.camera.picture_size == tuple(size)
    if (np.array(view.camera.board.corners) > size).any() or not view.shows_plane(size / 2):
        return False
    # Rescaling moves the middle in both directions alike, and a badly measured height moves the axis in one.
    off_axis = view.axis_px() / (size / 2) - 1
    is_rescaled = (off_axis > MAX_RESCALING).all() or (off_axis < -MAX_RESCALING).all()
    return bool(not is_rescaled and np.abs(off_axis).max() < MAX_OFF_AXIS)


def judge(view: View, idlers: Sequence[MeasuredIdler], middle_px: Floats, *, is_level: bool = True) -> RobotReading:
    """`idlers` are those of one set: the near one, the far one, or both in that order.

    `is_level` is whether a lone idler's frame is known to have the camera file's setting.
    """
    used = tuple(idlers)
    # An idler whose partner would be off the picture's side belongs to a neighbouring set.
    if not 0 < view.other_tip(used[0].side, used[0].tip)[0] < 2 * middle_px[0]:
        return RobotReading(Status.NO_IDLER)
    status = _pair_status(view, *used) if len(used) == len(Side) else _lone_status(view, used[0], middle_px, is_level)
    if status is not Status.OK:
        return RobotReading(status, idlers=used)
    exposed_mm = {idler.side: idler.exposed_mm for idler in used}
    return RobotReading(status, view.deviation_mm(exposed_mm.get(Side.NEAR), exposed_mm.get(Side.FAR)), used)


def agree(view: View, near: MeasuredIdler, far: MeasuredIdler) -> bool:
    """Whether the two exposed lengths leave the belt about its width."""
    return abs(_width_error_mm(view, near, far)) < MAX_WIDTH_ERROR * view.camera.belt_width_mm


def _pair_status(view: View, near: MeasuredIdler, far: MeasuredIdler) -> Status:
    """Faint rims are believed only where the belt's width bears them out."""
    error_mm = _width_error_mm(view, near, far)
    if abs(error_mm) <= SUSPECT_WIDTH_ERROR_MM:
        return Status.OK
    most_doubt = MAX_TIP_DOUBT_IF_WIDE if error_mm > 0 else MAX_TIP_DOUBT_IF_NARROW
    return Status.UNCLEAR if max(near.tip_doubt, far.tip_doubt) > most_doubt else Status.OK


def _lone_status(view: View, idler: MeasuredIdler, middle_px: Floats, is_level: bool) -> Status:
    # A belt that has run over the other tip must be reported, even if the figure may be a centimetre out.
    is_overrun = idler.exposed_mm >= view.camera.spare_mm
    is_doubtful = idler.tip_doubt > MAX_TIP_DOUBT_ALONE or not is_level
    if idler.confidence < MIN_CONFIDENCE_ALONE or (is_doubtful and not is_overrun):
        return Status.UNCLEAR
    # On a roll much larger than the calibrated one, the hub passes for the rim.
    left, _, right, _ = view.box_px(idler.side, idler.tip, idler.exposed_mm, middle_px)
    return Status.INCONSISTENT if idler.box[2] - idler.box[0] > MAX_BOX_WIDTH_ALONE * (right - left) else Status.OK


def _width_error_mm(view: View, near: MeasuredIdler, far: MeasuredIdler) -> float:
    """Positive where the belt seems wider than the camera file says."""
    return view.camera.spare_mm - near.exposed_mm - far.exposed_mm
