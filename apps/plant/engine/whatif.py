"""Where the belt would have run at each frame setting. Position comes from measurement, only shifts from the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from apps.common.engine.arrays import Floats
from apps.plant.engine import mechanics
from apps.plant.engine.description import Conveyor, Frame, Section
from apps.plant.engine.levels import Levels, levels_at

EMPTY_SHARE = 0.15  # of capacity

Basis = Literal["measured", "other load", "model"]


@dataclass(frozen=True)
class Extreme:
    """Part of the envelope: the least and greatest deviation held at one setting and load, positive to the right."""

    frame: Frame
    load_kg_m: float | None
    left_mm: float
    right_mm: float


@dataclass(frozen=True)
class WhatIf:
    """The envelope moved to one setting, and that setting's own levels."""

    frame: Frame
    left_mm: float
    right_mm: float
    levels: Levels

    @property
    def clears(self) -> bool:
        return -self.left_mm <= self.levels.warning_left_mm and self.right_mm <= self.levels.warning_right_mm

    @property
    def worst_share(self) -> float:
        """The worse end as a share of its side's limit."""
        return max(-self.left_mm / self.levels.limit_left_mm, self.right_mm / self.levels.limit_right_mm)


def what_ifs(
    conveyor: Conveyor, section: Section, extremes: Sequence[Extreme], shift_gain: float = 1.0
) -> list[WhatIf]:
    """One for each setting whose shift the model knows. `shift_gain` is measured shift over modelled shift."""
    if not section.is_curve:
        return []
    settings = section.settings
    _, moved_mm = _moved_ends(conveyor, section, settings, extremes, shift_gain)
    if not moved_mm.size:
        return []
    lefts, rights = moved_mm.min(axis=1).tolist(), moved_mm.max(axis=1).tolist()
    options = zip(settings, lefts, rights, levels_at(conveyor, section, settings), strict=True)
    return [WhatIf(*option) for option in options if not np.isnan(option[1])]


def worst_when(
    conveyor: Conveyor, section: Section, extremes: Sequence[Extreme], shift_gain: float, *, loaded: bool
) -> tuple[Floats, Basis]:
    """For each setting of a curve, the furthest from the centre that the empty or the loaded belt would have run."""
    curve, settings = mechanics.curve_of(conveyor, section), section.settings
    loads_kg_m, moved_mm = _moved_ends(conveyor, section, settings, extremes, shift_gain)
    if not moved_mm.size:
        return mechanics.drifts_mm(curve, settings, [conveyor.full_load_kg_m * loaded])[:, 0], "model"
    like = (loads_kg_m > EMPTY_SHARE * conveyor.full_load_kg_m) == loaded
    if like.any():
        return moved_mm[:, like][np.arange(len(settings)), np.abs(moved_mm[:, like]).argmax(axis=1)], "measured"
    # As for an unknown load: the inward end stands for the empty belt, and the outward end for the loaded one.
    way = -section.inward_sign if loaded else section.inward_sign
    return way * (way * moved_mm).max(axis=1), "other load"


def _moved_ends(
    conveyor: Conveyor, section: Section, settings: tuple[Frame, ...], extremes: Sequence[Extreme], shift_gain: float
) -> tuple[Floats, Floats]:
    """The load of both ends of each extreme, and where each setting (rows) moves them (columns)."""
    if not extremes:
        return np.empty(0), np.empty(0)
    # Where load is unknown, the inward end is taken to be the empty belt and the outward end the loaded one.
    left_kg_m, right_kg_m = (conveyor.full_load_kg_m, 0.0)[:: section.inward_sign]
    loads = [left_kg_m if extreme.load_kg_m is None else extreme.load_kg_m for extreme in extremes]
    loads += [right_kg_m if extreme.load_kg_m is None else extreme.load_kg_m for extreme in extremes]
    ends_mm = np.array([extreme.left_mm for extreme in extremes] + [extreme.right_mm for extreme in extremes])
    taken_at = [extreme.frame for extreme in extremes] * 2
    moved_mm = ends_mm + shift_gain * shifts_mm(mechanics.curve_of(conveyor, section), taken_at, settings, loads)
    # A reading that cannot be moved even to the present setting says nothing about any other.
    usable = np.isfinite(moved_mm[settings.index(section.frame)])
    return np.array(loads)[usable], moved_mm[:, usable]


def shifts_mm(
    curve: mechanics.Curve, taken_at: Sequence[Frame], settings: tuple[Frame, ...], loads_kg_m: ArrayLike
) -> Floats:
    """How far each setting (rows) moves each reading (columns) from the setting at which it was taken."""
    row_of = {frame: row for row, frame in enumerate(settings)}
    sources = np.array([row_of.setdefault(frame, len(row_of)) for frame in taken_at])
    drifts = mechanics.tabulated_mm(curve, tuple(row_of), loads_kg_m)
    columns = np.arange(len(sources))
    shifts = drifts - drifts[sources, columns]
    shifts[sources, columns] = 0
    return shifts[: len(settings)]
