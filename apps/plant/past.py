"""The plant as it was, from the history of its rows. What a row was first also stands for all earlier time.

Also which setting each section's frame had at any time.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from apps.common.engine.arrays import Floats, Ints
from apps.plant import models
from apps.plant.adjustments import EARLIEST
from apps.plant.current import StoredPlant, describe
from apps.plant.engine import description
from apps.plant.engine.description import FrameAngles
from apps.plant.engine.levels import Levels, levels_at
from apps.plant.models import FrameSetting

# A section's table of ranges is saved just after the section itself.
SAME_SAVE = timedelta(seconds=2)


@dataclass(frozen=True)
class Versions:
    """One row's records, oldest first."""

    records: list[Any]

    def before(self, moment: datetime) -> Any:
        """The one in force just before this moment."""
        return self.records[max(bisect_left(self.records, moment, key=lambda record: record.history_date) - 1, 0)]

    @property
    def created_at(self) -> datetime:
        return self.records[0].history_date

    def in_use(self, start: datetime, end: datetime) -> bool:
        """Whether it existed, and was not retired, at some time in the period."""
        during = [self.before(start), *(record for record in self.records if start <= record.history_date < end)]
        return self.created_at < end and any(record.retired_at is None for record in during)


@dataclass(frozen=True)
class PlantPast:
    """Of the things in `stored`, by id."""

    stored: StoredPlant
    conveyors: dict[int, Versions]
    sections: dict[int, Versions]
    ranges: dict[int, list[Versions]]  # by section id
    # Sections as they were between two of their changes, by id and the number of changes so far.
    _described: dict[tuple[int, int], tuple[description.ConveyorSpec, description.SectionSpec]] = field(
        default_factory=dict
    )

    def conveyor(self, pk: int, moment: datetime) -> description.ConveyorSpec:
        """As it was just before the moment, under its present code, and without its sections."""
        present = self.stored.plant.conveyor_by_code[self.stored.codes("conveyor")[pk]]
        labels = {"code": present.code, "name": present.name, "area": present.area, "sections": ()}
        return describe(description.ConveyorSpec, self.conveyors[pk].before(moment), **labels)

    def section(self, pk: int, moment: datetime) -> tuple[description.ConveyorSpec, description.SectionSpec]:
        """As it was just before the moment, under its present code and with its present frame setting."""
        version = pk, bisect_left(self._changes[pk], moment)
        if version not in self._described:
            self._described[version] = self._section(pk, moment)
        return self._described[version]

    def _section(self, pk: int, moment: datetime) -> tuple[description.ConveyorSpec, description.SectionSpec]:
        owner, present = self.stored.plant.section_by_code[self.stored.codes("section")[pk]]
        record, moment = self.sections[pk].before(moment), max(moment, self.sections[pk].created_at)
        first = self.sections[pk].created_at + SAME_SAVE
        rows = [row.before(moment) for row in self.ranges[pk] if row.created_at < max(moment, first)]
        ranges = [describe(description.RangeSpec, row) for row in rows if row.history_type != "-"]
        given = {"code": present.code, "name": present.name, "frame": present.frame, "ranges": ranges}
        conveyor_id = (
            record.conveyor_id if record.conveyor_id in self.conveyors else self.stored.conveyor_ids[owner.code]
        )
        return self.conveyor(conveyor_id, moment), describe(description.SectionSpec, record, **given)

    def levels_in_force(self, code: str, time_s: Floats, earliest_s: float = 0) -> tuple[list[Levels], Ints]:
        """A section's levels under each of its limits and frame settings, and which of them held at each time.

        Its limits at `earliest_s` also stand for all earlier time.
        """
        pk, frames = self.stored.section_ids[code], frame_histories(self.stored)[code]
        changes = self._changes[pk]
        version = np.array([change.timestamp() for change in changes]).searchsorted(np.maximum(time_s, earliest_s))
        needed, index = np.unique(version, return_inverse=True)
        ends = [*changes, datetime.max.replace(tzinfo=UTC)]
        levels = [each for number in needed for each in levels_at(*self.section(pk, ends[number]), frames.frames)]
        return levels, index * len(frames.frames) + frames.index_at(time_s)

    @cached_property
    def _changes(self) -> dict[int, list[datetime]]:
        return {pk: sorted(set(self._changes_of(pk))) for pk in self.sections}

    def _changes_of(self, pk: int) -> Iterator[datetime]:
        owners = {record.conveyor_id for record in self.sections[pk].records} & self.conveyors.keys()
        for versions in (self.sections[pk], *(self.conveyors[owner] for owner in owners)):
            yield from (record.history_date for record in versions.records[1:])
        first = self.sections[pk].created_at + SAME_SAVE
        for versions in self.ranges[pk]:
            yield from (record.history_date for record in versions.records[versions.created_at < first :])


@lru_cache(maxsize=1)
def plant_past(stored: StoredPlant) -> PlantPast:
    ranges = defaultdict(list)
    for versions in _versions(models.Range).values():
        ranges[versions.records[0].section_id].append(versions)
    conveyors = {pk: row for pk, row in _versions(models.Conveyor).items() if pk in stored.codes("conveyor")}
    return PlantPast(stored, conveyors, _versions(models.Section), ranges)


def sensors_ever(stored: StoredPlant, kind: str, code: str) -> list[description.SensorSpec]:
    """Each sensor of this kind that a section or conveyor has had. `stored` is the recorded plant."""
    return _sensors_by_place(stored).get((kind, code)) or stored.plant.sensors_of(kind, code)  # or a stand-in


@lru_cache(maxsize=1)
def _sensors_by_place(stored: StoredPlant) -> dict[tuple[str, str], list[description.SensorSpec]]:
    found = defaultdict(list)
    for sensor in stored.plant.sensors:
        found[sensor.kind, sensor.owner].append(sensor)
    return found


def _versions(model: Any) -> dict[int, Versions]:
    records = defaultdict(list)
    for record in model.history.order_by("history_date", "history_id").values_list(named=True):
        records[record.id].append(record)
    # A row that was written without the model's `save` has no history, so it has always been as it is.
    for row in model.objects.exclude(pk__in=model.history.values("id")):
        row.history_date, row.history_type = EARLIEST, "+"
        records[row.pk].append(row)
    return {pk: Versions(own) for pk, own in records.items()}


@dataclass(frozen=True)
class FrameHistory:
    """Oldest first. The first setting is where the frame has always been, and each later one is an adjustment."""

    settings: list[FrameSetting]

    @cached_property
    def frames(self) -> tuple[FrameAngles, ...]:
        return tuple(describe(FrameAngles, setting) for setting in self.settings) or (FrameAngles(),)

    @cached_property
    def adjusted_s(self) -> Floats:
        return np.array([setting.set_at.timestamp() for setting in self.settings[1:]])

    def index_at(self, time_s: Floats) -> Ints:
        """Of the setting in force at each time."""
        return self.adjusted_s.searchsorted(time_s, "right")


@lru_cache(maxsize=1)
def frame_histories(stored: StoredPlant) -> dict[str, FrameHistory]:
    """By section code. Kept out of `StoredPlant`, since the live cycle needs only the present settings."""
    settings = defaultdict(list)
    for setting in FrameSetting.objects.all():
        settings[setting.section_id].append(setting)
    return {code: FrameHistory(settings[pk]) for code, pk in stored.section_ids.items()}
