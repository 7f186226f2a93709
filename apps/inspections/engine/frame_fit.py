"""The bank of one idler frame, from its picture and a camera file that was made at a level frame.

Banking a frame moves its far tip much further in the picture than its near one. The bank is fitted to both tips and
the belt's width by least squares, together with the errors that could mimic it, each held by its usual size.
One tip alone shows the bank too, but only as well as the camera's own place is known.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from apps.common.engine.arrays import Floats
from apps.inspections.engine.geometry import Side, Stance, View
from apps.inspections.engine.readings import MeasuredIdler

# Standard deviations, from how conveyors are built and measured. They were checked on drawn frames.
_BANK_DEG = 4.0
_SWAY_MM = 6.0  # of the robot, sideways and in height
_NOD = 0.003  # radians, of the robot
_PIVOT_SHARE = 0.1  # of the span: how far from its middle a frame may have been tipped
_ROLL_LENGTH_MM = 8.0
_PLACE_MM = 30.0  # of the camera over the board's plane, which the board gives only roughly
_PLACE_ALONE_MM = 8.0  # one tip cannot tell this from a bank, so it is held to what earlier frames showed
_TIP_MM, _WIDTH_MM = 1.5, 5.0
_LEVEL_ODDS = 8.0  # even odds beforehand, times the bank's spread over how well a picture shows it
_STALE_RECORD_COST = 1.5  # in squared standard deviations: how much better the camera file's trough must fit


class FrameFit(NamedTuple):
    bank_deg: float  # positive where the near side is raised
    trough_deg: float
    stances: tuple[Stance, Stance]
    misfit: float  # a sum of squared standard deviations
    place_mm: float  # how much nearer the tips seem than the camera file puts them
    seeming_bank_deg: float  # before allowing that most frames are level


def fit_frame(
    view: View, near: MeasuredIdler, far: MeasuredIdler, middle_px: Floats, trough_deg: float | None = None
) -> FrameFit:
    """From the tips and edges of both idlers. `view` is the level one, and `trough_deg` is on record for this place.

    A picture shows a bank to about half a degree, but a trough only to five or ten. So it only chooses between the
    recorded trough and the camera file's.
    """
    level = _fit(view, (near, far), middle_px, view.camera.trough_deg)
    if trough_deg is None or trough_deg == level.trough_deg:
        return level
    recorded = _fit(view, (near, far), middle_px, trough_deg)
    return recorded if recorded.misfit < level.misfit + _STALE_RECORD_COST else level


def fit_alone(view: View, idler: MeasuredIdler, middle_px: Floats, trough_deg: float, place_mm: float) -> FrameFit:
    """From where one tip lies, to about a degree. `place_mm` is that of the frames that were seen in full."""
    return _fit(view, [idler], middle_px, trough_deg, place_mm)


def _fit(
    view: View, idlers: Sequence[MeasuredIdler], middle_px: Floats, trough_deg: float, usual_place_mm: float = 0
) -> FrameFit:
    camera, is_pair = view.camera, len(idlers) == len(Side)
    foot_mm = view.near_tips_mm(middle_px) - camera.camera_offset_mm
    seen_mm = view.to_plane([[idler.tip, idler.edge] for idler in idlers])[..., 1] - foot_mm + usual_place_mm
    wing_mm, level = camera.wing_roll_mm + camera.roll_gap_mm, math.radians(camera.trough_deg)
    pivot_spread_mm, trough = _PIVOT_SHARE * camera.span_mm, math.radians(trough_deg)
    place_sd = _PLACE_MM if is_pair else _PLACE_ALONE_MM
    spreads = np.array([math.radians(_BANK_DEG), _SWAY_MM, _SWAY_MM, pivot_spread_mm, _ROLL_LENGTH_MM, place_sd, _NOD])

    def stances(guess: Floats) -> tuple[Stance, Stance]:
        bank, outward_mm, up_mm, pivot_mm, longer_mm, *_ = (guess * spreads).tolist()
        middle = complex(camera.camera_offset_mm + camera.span_mm / 2 + outward_mm, up_mm + pivot_mm * bank)
        middle -= 1j * (camera.camera_height_mm + wing_mm * math.sin(level))
        reach_mm = camera.centre_roll_mm / 2 + (wing_mm + longer_mm) * math.cos(trough)
        rise_mm = (wing_mm + longer_mm) * math.sin(trough) - longer_mm * math.sin(level)
        turn = complex(math.cos(bank), -math.sin(bank))
        near_tip, far_tip = (middle + turn * complex(sign * reach_mm, rise_mm) for sign in (-1, 1))
        return (
            Stance(near_tip.real, -near_tip.imag, trough + bank),
            Stance(far_tip.real, -far_tip.imag, trough - bank),
        )

    def misses(guess: Floats) -> Floats:
        longer_mm, place_mm, nod = (guess * spreads)[-3:].tolist()
        found, width_error_mm, both = [], camera.spare_mm + 2 * longer_mm, stances(guess)
        for idler, (tip_mm, edge_mm) in zip(idlers, seen_mm, strict=True):
            stance = both[idler.side]
            ray = math.tan(math.atan2(stance.outside_mm, stance.below_mm) + nod)
            found.append((ray * camera.camera_height_mm - tip_mm - place_mm) / _TIP_MM)
            width_error_mm -= view.along_roll_mm(idler.side, stance, edge_mm - tip_mm)
        return np.array([*found, is_pair * width_error_mm / _WIDTH_MM, *guess])

    def solve(free: Floats) -> tuple[Floats, float]:
        """Gauss-Newton, since the problem is nearly linear."""
        guess = np.zeros(len(spreads))
        for _ in range(3):
            here = misses(guess)
            slopes = np.array([misses(guess + 1e-3 * step) - here for step in free]).T / 1e-3
            guess = np.clip(guess - np.linalg.solve(slopes.T @ slopes, slopes.T @ here) @ free, -4, 4)
        return guess, float((misses(guess) ** 2).sum())

    # Most frames are level, and a slight bank looks like the robot's sway. So the two fits are blended by their odds.
    (banked, misfit), (flat, flat_misfit) = solve(np.eye(len(spreads))), solve(np.eye(len(spreads))[1:])
    guess = banked + (flat - banked) * expit((misfit - flat_misfit) / 2 + math.log(_LEVEL_ODDS))
    place_mm = usual_place_mm + float(guess[-2]) * place_sd
    return FrameFit(float(guess[0]) * _BANK_DEG, trough_deg, stances(guess), misfit, place_mm, banked[0] * _BANK_DEG)
