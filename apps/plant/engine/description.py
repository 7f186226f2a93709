"""The plant as plain data: what a plant file holds, and what every engine is given."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from apps.common.engine.documents import Document, read_document
from apps.common.engine.errors import InputError
from apps.plant.engine.checks import (
    by_folded_case,
    check_fit,
    check_sender_unit,
    check_stretch,
    check_unit,
    refuse_repeats,
)
from apps.plant.engine.lookups import PlantLookups
from apps.plant.engine.routes import check_routes
from apps.plant.engine.sensor_kinds import FLOW_KINDS, SENSOR_KINDS, plain_unit

CODE_PATTERN = r"^\w[\w.:-]*$"
LIMIT_SHARE_OF_WIDTH = 0.05  # GB/T 10595
STOPPED_SHARE = 0.02  # of the rated speed; a standing belt's sensor rarely reads a clean zero
LOOP_TOLERANCE = 0.06  # of a configured loop length, which also has to absorb the speed sensor's bias
# A sensor is silent after this many sample periods, but never sooner than this.
STALE_PERIODS, LEAST_STALE_S = 3, 10
# The parts of a plant file that only `load_plant` reads.
EQUIPMENT_KEYS = ("site", "cameras", "robots", "connections")


def _in_its_unit(value: float, given: ValidationInfo) -> float:
    check_unit(given.field_name or "", value)
    return value


def _known_kind(kind: str) -> str:
    if kind not in SENSOR_KINDS:
        raise InputError(f"the kind must be one of {', '.join(SENSOR_KINDS)}")
    return kind


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Code = Annotated[str, Field(pattern=CODE_PATTERN, max_length=64)]
Label = Annotated[str, Field(max_length=120, pattern=r"^[^\x00]*$"), BeforeValidator(lambda text: text or "")]
Positive = Annotated[float, Field(gt=0, le=1e7)]
Plausible = Annotated[Positive, AfterValidator(_in_its_unit)]
Elevation = Annotated[float, Field(ge=-20, le=20)]
Trough = Annotated[float, Field(ge=0, le=70)]
Turns = Annotated[Literal["left", "right", "straight"], BeforeValidator(lambda value: _lower(value or "straight"))]
Strand = Annotated[Literal["carry", "return"], BeforeValidator(lambda value: _lower(value or "carry"))]
Position = Annotated[float, Field(ge=0)]
Side = Annotated[Literal["left", "right"] | None, BeforeValidator(lambda value: _lower(value or None))]


class FrameAngles(Document):
    """One setting of an idler frame."""

    elevation_deg: Elevation = 0
    trough_deg: Trough = 35
    tilt_deg: Annotated[float, Field(ge=-10, le=10)] = 0


class RangeSpec(Document):
    trough_deg: Trough
    elevation_deg: Elevation
    range_mm: Annotated[float, Field(ge=0, le=1e4)]


class SectionSpec(Document):
    code: Code
    name: Label = ""
    asset_number: Label = ""
    position_m: Position
    strand: Strand = "carry"
    at_pulley: bool = False
    turns: Turns = "straight"
    curve_start_m: Position | None = None
    curve_end_m: Position | None = None
    radius_m: Positive | None = None
    tension_kn: Plausible | None = None
    idler_spacing_m: Positive = 1.2
    centre_roll_mm: Plausible | None = None
    wing_roll_mm: Plausible | None = None
    idler_diameter_mm: Plausible | None = None
    frame_width_mm: Plausible | None = None
    friction: Annotated[float, Field(ge=0, le=1)] = 0.25
    frame: FrameAngles = FrameAngles()
    elevations_deg: Annotated[tuple[Elevation, ...], Field(max_length=81)] = ()
    troughs_deg: Annotated[tuple[Trough, ...], Field(max_length=20)] = ()
    ranges: tuple[RangeSpec, ...] = ()
    limit_left_mm: Positive | None = None
    limit_right_mm: Positive | None = None
    horizon_s: Annotated[int, Field(ge=5, le=300)] = 30

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.is_curve:
            # Flat and V rolls, which only the return strand has, have no centre roll.
            needed = ("radius_m", "tension_kn", *(["centre_roll_mm"] if self.carries else []), "wing_roll_mm")
            if missing := [name for name in needed if getattr(self, name) is None]:
                raise InputError(f"a curve needs {', '.join(missing)}")
        elif self.radius_m is not None:
            raise InputError("a section with a radius_m must say whether it turns left or right")
        check_stretch(self.turns, self.position_m, self.curve_start_m, self.curve_end_m)
        refuse_repeats("range", (f"{row.trough_deg:g}° trough at {row.elevation_deg:g}°" for row in self.ranges))
        return self

    @property
    def is_curve(self) -> bool:
        return self.turns != "straight"

    @property
    def carries(self) -> bool:
        return self.strand == "carry"

    @property
    def load_position_m(self) -> float | None:
        """Where on the carrying strand its load lies. The return strand has none."""
        return self.position_m if self.carries else None

    @property
    def inward_sign(self) -> int:
        """Deviation times this is the inward drift. Deviation is positive to the right."""
        return -1 if self.turns == "left" else 1

    def side(self, deviation_mm: float) -> str:
        """Inward or outward on a curve, and otherwise left or right."""
        if self.is_curve:
            return "inward" if deviation_mm * self.inward_sign > 0 else "outward"
        return "right" if deviation_mm > 0 else "left"

    @property
    def settings(self) -> tuple[FrameAngles, ...]:
        """Every setting that the frame has, the present one included, by trough and then elevation."""
        return tuple(
            FrameAngles(elevation_deg=elevation, trough_deg=trough, tilt_deg=self.frame.tilt_deg)
            for trough in sorted({*self.troughs_deg, self.frame.trough_deg})
            for elevation in sorted({*self.elevations_deg, self.frame.elevation_deg})
        )


class AreaSpec(Document):
    code: Code
    name: Label = ""


class ConveyorSpec(Document):
    code: Code
    name: Label = ""
    asset_number: Label = ""
    area: Code | None = None
    length_m: Positive
    loop_length_m: Positive | None = None
    belt_width_mm: Plausible
    belt_mass_kg_m: Positive
    speed_mps: Positive
    capacity_tph: Positive
    bulk_density_t_m3: Plausible
    surcharge_deg: Annotated[float, Field(ge=0, le=60)] = 20
    reversible: bool = False
    # Where splices are inspected and repaired.
    repair_station_m: Position = 0
    repair_strand: Strand = "carry"
    # Only a conveyor with a lowest speed has a variable-speed drive.
    min_speed_mps: Positive | None = None
    ramp_mps2: Annotated[float, Field(gt=0, le=10)] = 0.05
    lift_m: float = 0
    idler_mass_kg_m: Positive | None = None
    friction_factor: Annotated[float, Field(gt=0, le=0.2)] = 0.02
    drive_efficiency: Annotated[float, Field(gt=0, le=1)] = 0.9
    sections: tuple[SectionSpec, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.loop_length_m is not None and self.loop_length_m < self.length_m:
            raise InputError("loop_length_m is the whole belt, out and back, so it cannot be under length_m")
        if (self.min_speed_mps or 0) >= self.speed_mps:
            raise InputError("min_speed_mps must be below speed_mps")
        if abs(self.lift_m) >= self.length_m:
            raise InputError("lift_m must be less than length_m")
        if self.repair_station_m > self.length_m:
            raise InputError("repair_station_m must not be more than length_m")
        for section in self.sections:
            furthest_m = section.curve_end_m or section.position_m
            check_fit(section.code, furthest_m, section.centre_roll_mm, self.length_m, self.belt_width_mm)
        return self

    @property
    def standard_limit_mm(self) -> float:
        # Rounded, or a belt at exactly its level would be beyond it for some widths and not for others.
        return round(LIMIT_SHARE_OF_WIDTH * self.belt_width_mm, 6)

    @property
    def revolution_m(self) -> float:
        """The belt's travel in one revolution: its loop, or else out and back."""
        return self.loop_length_m or 2 * self.length_m

    @property
    def full_load_kg_m(self) -> float:
        return self.capacity_tph / (3.6 * self.speed_mps)


class BinSpec(Document):
    code: Code
    name: Label = ""
    asset_number: Label = ""
    capacity_t: Positive
    warn_empty: bool = True


class GateState(Document):
    """The state in which a gate opens a transfer."""

    sensor: Code
    equals: Annotated[int, Field(ge=-(2**31), lt=2**31)]


class TransferSpec(Document):
    source: Code = Field(alias="from")
    target: Code = Field(alias="to")
    share: Annotated[float, Field(gt=0, le=1)] = 1
    capacity_tph: Positive | None = None
    when: GateState | Literal["running"] | None = None
    end: Annotated[Literal["head", "tail"], BeforeValidator(_lower)] = "head"
    lands_at_m: Annotated[float, Field(ge=0)] = 0
    draw_tph: Positive | None = None

    @property
    def gate(self) -> GateState | None:
        return self.when if isinstance(self.when, GateState) else None


class SensorSpec(Document):
    code: Code
    name: Label = ""
    kind: Annotated[str, BeforeValidator(_lower), AfterValidator(_known_kind)]
    section: Code | None = None
    conveyor: Code | None = None
    bin: Code | None = None
    side: Side = None
    # Where a feed lands or a scale weighs. By default a feed is at the tail, and a scale at the head.
    position_m: Annotated[float, Field(ge=0)] | None = None
    unit: Annotated[str, Field(max_length=12)] | None = None
    period_s: Annotated[float, Field(gt=0, le=86_400)] = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        owner = SENSOR_KINDS[self.kind].owner
        others = [place for place in ("section", "conveyor", "bin") if place != (owner or "conveyor")]
        if (owner and getattr(self, owner) is None) or any(getattr(self, other) for other in others):
            belongs = f"belongs to a {owner}" if owner else "may belong to a conveyor"
            raise InputError(f"a {self.kind} sensor {belongs}, and to no {' or '.join(others)}")
        if self.position_m is not None and self.kind not in FLOW_KINDS:
            raise InputError("only a feed or a belt scale has a position_m")
        check_sender_unit(self.kind, self.unit)
        if self.side and self.kind != "switch":
            raise InputError("only a drift switch has a side")
        return self

    @property
    def stale_s(self) -> float:
        """The age at which a reading no longer says anything about now."""
        return max(LEAST_STALE_S, STALE_PERIODS * self.period_s)

    @property
    def owner(self) -> str:
        """The code of what it belongs to. A gate on no conveyor stands for itself."""
        return self.section or self.conveyor or self.bin or self.code

    def counts_in(self, unit: str) -> bool:
        """Whether a value that is labelled with this unit, or with none, is as the sensor itself sends it."""
        return plain_unit(unit) in ("", plain_unit(self.unit or SENSOR_KINDS[self.kind].unit))


class PlantSpec(Document, PlantLookups):
    version: Literal[1] = 1
    areas: tuple[AreaSpec, ...] = ()
    conveyors: tuple[ConveyorSpec, ...]
    bins: tuple[BinSpec, ...] = ()
    transfers: tuple[TransferSpec, ...] = ()
    sensors: tuple[SensorSpec, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _leave_equipment(cls, data: Any) -> Any:
        return {key: data[key] for key in data if key not in EQUIPMENT_KEYS} if isinstance(data, dict) else data

    @field_validator("conveyors", "transfers", "sensors")
    @classmethod
    def _match_case(cls, items: tuple[Document, ...], given: ValidationInfo) -> tuple[Document, ...]:
        """A reference typed in another letter case means the one code that it matches."""
        conveyors = given.data.get("conveyors", ())
        belts = by_folded_case(conveyor.code for conveyor in conveyors)
        sections = by_folded_case(section.code for conveyor in conveyors for section in conveyor.sections)
        bins = by_folded_case(spec.code for spec in given.data.get("bins", ()))
        ends = by_folded_case([*belts.values(), *bins.values()])
        areas = by_folded_case(area.code for area in given.data.get("areas", ()))
        codes = {"source": ends, "target": ends, "conveyor": belts, "section": sections, "bin": bins, "area": areas}
        return tuple(
            item.model_copy(update={k: codes[k].get(v.casefold(), v) for k, v in item if k in codes and v})
            for item in items
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse_repeats("conveyor", (conveyor.code for conveyor in self.conveyors))
        refuse_repeats("section", (section.code for conveyor in self.conveyors for section in conveyor.sections))
        refuse_repeats("sensor", (sensor.code for sensor in self.sensors))
        refuse_repeats("bin", (spec.code for spec in self.bins))
        refuse_repeats("area", areas := [area.code for area in self.areas])
        for conveyor in self.conveyors:
            if conveyor.area and conveyor.area not in areas:
                raise InputError(f"conveyor {conveyor.code} is in area {conveyor.area}, which `areas` does not list")
        check_routes(self)
        return self


PLANT = TypeAdapter(PlantSpec)


def read_plant(path: Path) -> PlantSpec:
    """The plant that a plant file describes. A fault in it is an InputError."""
    return read_document(path, PLANT)
