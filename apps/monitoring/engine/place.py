"""A section as monitoring sees it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from apps.common.engine.arrays import Bools, Floats
from apps.plant.engine.description import STOPPED_SHARE, Conveyor, Section, Sensor
from apps.plant.engine.levels import Levels
from apps.telemetry.engine.samples import Samples

# The curve paper's belt took 15 to 20 s to find its new place after an adjustment.
SETTLING_S = 20


@dataclass(frozen=True)
class Place:
    """A section with a sensor, and all about it that changes only with the plant."""

    section_id: int
    conveyor: Conveyor
    section: Section
    levels: Levels
    sensor: Sensor
    sensor_id: int
    speed_sensor_id: int | None
    speed_stale_s: float
    setting_id: int | None
    # From when readings show the present setting.
    settled_s: float

    @property
    def sensor_ids(self) -> list[int]:
        """Its deviation sensor, and its conveyor's speed sensor if there is one."""
        return [self.sensor_id, self.speed_sensor_id] if self.speed_sensor_id else [self.sensor_id]

    def running_at(self, time_s: Floats, readings: Mapping[int, Samples]) -> Bools:
        """False only where a fresh speed reading shows the belt stopped. A belt of unknown speed counts as running."""
        speed = readings[self.speed_sensor_id] if self.speed_sensor_id else Samples()
        stopped = np.abs(speed.value) < STOPPED_SHARE * self.conveyor.speed_mps
        if not stopped.any():
            return np.ones(len(time_s), bool)
        latest = speed.time_s.searchsorted(time_s, "right") - 1
        return ~(
            (latest >= 0)
            & stopped[latest]
            & (time_s - speed.time_s[latest] < speed.stale_s(self.speed_stale_s)[latest])
        )
