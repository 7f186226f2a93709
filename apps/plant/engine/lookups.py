"""Finding a plant's parts by their codes, and its sensors by what they measure."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from apps.plant.engine.sensor_kinds import FLOW_KINDS, SENSOR_KINDS, SenderUnit, sender_unit

if TYPE_CHECKING:
    from apps.plant.engine.description import BinSpec, ConveyorSpec, SectionSpec, SensorSpec


class PlantLookups:
    """The methods of `PlantSpec`, which holds the fields."""

    if TYPE_CHECKING:
        conveyors: tuple[ConveyorSpec, ...]
        bins: tuple[BinSpec, ...]
        sensors: tuple[SensorSpec, ...]

    @cached_property
    def conveyor_by_code(self) -> dict[str, ConveyorSpec]:
        return {conveyor.code: conveyor for conveyor in self.conveyors}

    @cached_property
    def bin_by_code(self) -> dict[str, BinSpec]:
        return {spec.code: spec for spec in self.bins}

    @cached_property
    def section_by_code(self) -> dict[str, tuple[ConveyorSpec, SectionSpec]]:
        return {section.code: (conveyor, section) for conveyor in self.conveyors for section in conveyor.sections}

    @cached_property
    def sensor_by_code(self) -> dict[str, SensorSpec]:
        return {sensor.code: sensor for sensor in self.sensors}

    @cached_property
    def _sensors_by_owner(self) -> dict[tuple[str, str], list[SensorSpec]]:
        found = defaultdict(list)
        for sensor in sorted(self.sensors, key=self.position_of):
            found[sensor.kind, sensor.owner].append(sensor)
        # A camera stands in for a missing speed sensor, except where the belt may run either way.
        for conveyor in self.conveyors:
            seen = [sensor for section in conveyor.sections for sensor in found.get(("motion", section.code), ())]
            if seen and not conveyor.reversible and ("speed", conveyor.code) not in found:
                place = {"kind": "speed", "conveyor": conveyor.code, "section": None}
                found["speed", conveyor.code] = [seen[0].model_copy(update=place)]
        return found

    def conveyor_of(self, sensor: SensorSpec) -> ConveyorSpec | None:
        """The conveyor that a sensor is on, also by way of its section. A bin's sensor, or a gate's, has none."""
        if sensor.section:
            return self.section_by_code[sensor.section][0]
        return self.conveyor_by_code[sensor.conveyor] if sensor.conveyor else None

    def sensors_of(self, kind: str, code: str) -> list[SensorSpec]:
        """Those of this kind that a section, a conveyor or a bin has, from the tail to the head."""
        return self._sensors_by_owner.get((kind, code), [])

    def sensor(self, kind: str, code: str) -> SensorSpec | None:
        """The last of `sensors_of`. Of most kinds there is only one."""
        return sensors[-1] if (sensors := self.sensors_of(kind, code)) else None

    def position_of(self, sensor: SensorSpec) -> float:
        """Where a feed lands or a belt scale weighs, in m from the tail."""
        if sensor.position_m is None and sensor.kind == "outflow" and (conveyor := self.conveyor_of(sensor)):
            return conveyor.length_m
        return sensor.position_m or 0

    def sensor_place(self, sensor: SensorSpec) -> str:
        """In words, the place that no other sensor may have. Empty if it may be shared."""
        place = f"{sensor.kind} of {sensor.owner}"
        if sensor.kind in FLOW_KINDS:
            return f"{place} at {self.position_of(sensor):g} m"
        return place if SENSOR_KINDS[sensor.kind].is_single else ""

    def sender_unit(self, sensor: SensorSpec) -> SenderUnit:
        """How to convert what this sensor sends."""
        conveyor = self.conveyor_of(sensor)
        rated = self.bin_by_code[sensor.bin].capacity_t if sensor.bin else conveyor.speed_mps if conveyor else 1
        return sender_unit(sensor.kind, sensor.unit, rated)
