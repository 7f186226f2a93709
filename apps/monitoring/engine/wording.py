"""Deviation in a supervisor's words: where, which side, how much, and against what."""

import math

from apps.alarms.engine.rules import Level
from apps.plant.engine.description import Section
from apps.plant.engine.levels import Levels


def side(section: Section, deviation_mm: float) -> str:
    if section.is_curve:
        return "inward" if deviation_mm * section.inward_sign > 0 else "outward"
    return "right" if deviation_mm > 0 else "left"


def warning_mm(levels: Levels, deviation_mm: float) -> float:
    return levels.warning_right_mm if deviation_mm > 0 else levels.warning_left_mm


def breach(section: Section, levels: Levels, deviation_mm: float, level: Level) -> str:
    limit_mm = levels.limit_right_mm if deviation_mm > 0 else levels.limit_left_mm
    past_limit = level == Level.CRITICAL and abs(deviation_mm) > limit_mm
    bound_mm = limit_mm if past_limit else warning_mm(levels, deviation_mm)
    # "38 mm, beyond the 38 mm" would read as a mistake.
    digits = 1 if abs(deviation_mm) - bound_mm <= 1 else 0
    bound = (
        f"the {_rounded(limit_mm, digits):g} mm limit"
        if past_limit
        else _warning_level(section, levels, deviation_mm, digits)
    )
    size = f"{_rounded(abs(deviation_mm), digits):.{digits}f} mm {side(section, deviation_mm)}"
    return f"{section.code}: {size}, beyond {bound}."


def foreseen(section: Section, levels: Levels, deviation_mm: float, in_s: int, reason: str) -> str:
    bound, why = _warning_level(section, levels, deviation_mm), f": {reason}" if reason else ""
    return f"{section.code}: forecast to drift {side(section, deviation_mm)} in {in_s} s, beyond {bound}{why}."


def _warning_level(section: Section, levels: Levels, deviation_mm: float, digits: int = 0) -> str:
    level_mm = warning_mm(levels, deviation_mm)
    if side(section, deviation_mm) == "inward" and level_mm == levels.range_mm:
        return f"the {_rounded(level_mm, digits):g} mm that {section.frame.elevation_deg:g}° corrects"
    return f"the {_rounded(level_mm, digits):g} mm warning level"


def _rounded(size_mm: float, digits: int) -> float:
    """Halves go up, as on the pages."""
    return math.floor(size_mm * 10**digits + 0.5) / 10**digits
