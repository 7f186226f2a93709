"""Each setting that a section's frame has, with what it would do to the belt."""

import math
from dataclasses import dataclass

from apps.monitoring import envelope
from apps.monitoring.advising import shift_gains
from apps.plant.current import StoredPlant
from apps.plant.engine.description import Frame
from apps.plant.engine.levels import Levels, levels_at
from apps.plant.engine.whatif import Basis, WhatIf, what_ifs, worst_when


@dataclass(frozen=True)
class Option:
    frame: Frame
    levels: Levels
    empty_mm: float | None
    loaded_mm: float | None
    envelope: WhatIf | None


@dataclass(frozen=True)
class Options:
    settings: list[Option]
    shift_gain: float
    empty_basis: Basis
    loaded_basis: Basis


def options(stored: StoredPlant, code: str) -> Options:
    """A straight section has none."""
    conveyor, section = stored.plant.section_by_code[code]
    if not section.is_curve:
        return Options([], 1, "model", "model")
    section_id, frames = stored.section_ids[code], section.settings
    extremes, gain = envelope.extremes(stored, [code])[code], shift_gains([section_id])[section_id]
    moved = {each.frame: each for each in what_ifs(conveyor, section, extremes, gain)}
    empty_mm, empty_basis = worst_when(conveyor, section, extremes, gain, loaded=False)
    loaded_mm, loaded_basis = worst_when(conveyor, section, extremes, gain, loaded=True)
    settings = [
        Option(frame, levels, _known(empty_mm[row]), _known(loaded_mm[row]), moved.get(frame))
        for row, (frame, levels) in enumerate(zip(frames, levels_at(conveyor, section, frames), strict=True))
    ]
    return Options(settings, gain, empty_basis, loaded_basis)


def _known(deviation_mm: float) -> float | None:
    return None if math.isnan(deviation_mm) else float(deviation_mm)
