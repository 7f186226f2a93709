"""The checks on single values and codes that a plant file and the admin site's forms share."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from apps.common.engine.errors import InputError
from apps.plant.engine.sensor_kinds import plain_unit, units_of

# A value outside these was typed in another unit, such as m for mm or kg/m³ for t/m³.
PLAUSIBLE = {
    **dict.fromkeys(["belt_width_mm", "centre_roll_mm", "wing_roll_mm", "idler_diameter_mm"], (10, 10_000, "mm")),
    "frame_width_mm": (100, 10_000, "mm"),
    "bulk_density_t_m3": (0, 25, "t/m³"),
    "tension_kn": (0, 10_000, "kN"),
}


def check_sender_unit(kind: str, unit: str | None) -> None:
    """Refuses a unit that a sensor of this kind cannot count in."""
    if unit and plain_unit(unit) not in (units := units_of(kind)):
        raise InputError(f"the unit must be one of {', '.join(units)}" if units else f"a {kind} sensor has no unit")


def check_unit(name: str, value: float | None) -> None:
    """Refuses a value so far outside its usual range that it must be in another unit."""
    low, high, unit = PLAUSIBLE[name]
    if value and not low <= abs(value) <= high:
        raise InputError(f"{value:g} {unit} cannot be right. Check the unit.")


def check_fit(code: str, position_m: float, centre_roll_mm: float | None, length_m: float, width_mm: float) -> None:
    """Refuses a section that does not fit its conveyor."""
    if position_m > length_m:
        raise InputError(f"section {code} lies beyond the conveyor's {length_m:g} m")
    if (centre_roll_mm or 0) >= width_mm:
        raise InputError(f"the centre roll of section {code} must be shorter than the belt is wide")


def check_stretch(turns: str, position_m: float, start_m: float | None, end_m: float | None) -> None:
    """Refuses a curve's start and end that do not hold the section which gives them."""
    if start_m is None and end_m is None:
        return
    if turns == "straight":
        raise InputError("only a section on a curve has a curve's start and end")
    if start_m is None or end_m is None or not start_m <= position_m <= end_m or start_m == end_m:
        raise InputError("a curve needs both a start and an end, counted from the tail, with the section between them")


def by_folded_case(codes: Iterable[str]) -> dict[str, str]:
    """Each code by its case-folded form, leaving out those that differ only in case."""
    spellings = defaultdict(list)
    for code in codes:
        spellings[code.casefold()].append(code)
    return {folded: found[0] for folded, found in spellings.items() if len(found) == 1}


def refuse_repeats(noun: str, names: Iterable[str]) -> None:
    """Raises an InputError that names the first repeat."""
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"there is more than one {noun} {name}")
