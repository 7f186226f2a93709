"""Turns what a camera sees of the belt's surface into readings of its section's motion, fill and load side sensors."""

import math
from collections import deque
from collections.abc import Sequence

from apps.cameras.engine.reading import LOOK_EVERY_S, Motion, Surface
from apps.plant.current import StoredPlant, current_plant
from apps.plant.sensors import give_camera_sensors

MOST_WAITING = 10_000  # while the database is away


class SurfaceLog:
    """A section gets each of these sensors with its first value. One that an admin has retired stays so."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, float, float]] = deque(maxlen=MOST_WAITING)
        self._added_s = math.nan
        self.offered: set[tuple[int, str]] = set()

    def add(self, surface: Surface, time_s: float) -> None:
        if 0 <= time_s - self._added_s < LOOK_EVERY_S:
            return
        runs = None if surface.motion == Motion.UNKNOWN else float(surface.motion == Motion.RUNNING)
        for kind, value in (("motion", runs), ("fill", surface.fill_percent), ("load_side", surface.load_offset_mm)):
            if value is not None:
                self._waiting.append((kind, round(time_s, 3), round(value, 1)))
                self._added_s = time_s

    def __len__(self) -> int:
        return len(self._waiting)

    def lacking(self, stored: StoredPlant, section_id: int) -> set[tuple[int, str]]:
        """The section with each kind of sensor that it has values for, and has neither got nor been offered."""
        if (code := stored.codes("section").get(section_id)) is None:
            return set()
        carries = stored.plant.section_by_code[code][1].carries
        kinds = {kind for kind, _, _ in list(self._waiting) if carries or kind == "motion"}
        return {(section_id, kind) for kind in kinds if stored.sensor_id(kind, code) is None} - self.offered

    def take(self, stored: StoredPlant, section_id: int, count: int) -> list[tuple[int, float, float]]:
        taken = [self._waiting.popleft() for _ in range(count)]
        if (code := stored.codes("section").get(section_id)) is None:
            return []
        conveyor, section = stored.plant.section_by_code[code]
        return [
            (sensor_id, time_s, value * conveyor.speed_mps if kind == "motion" else value)
            for kind, time_s, value in taken
            if (section.carries or kind == "motion") and (sensor_id := stored.sensor_id(kind, code))
        ]


def take_rows(logs: Sequence[tuple[SurfaceLog, int]], gather: int = 0) -> list[tuple[int, float, float]]:
    """What was added to these, each with its section's id, as a sensor's id, epoch seconds and a value in its unit.

    Every process reads the plant again after a change, so new sensors are made together: once a log that lacks some
    holds more than `gather` values. Until then such logs keep theirs.
    """
    stored, counts = current_plant(), [len(log) for log, _ in logs]  # a camera's thread may be adding more
    lacking = [log.lacking(stored, section_id) for log, section_id in logs]
    if gives := any(kinds and count > gather for kinds, count in zip(lacking, counts, strict=True)):
        give_camera_sensors(sorted(set().union(*lacking)))
        stored = current_plant()
    rows = []
    for (log, section_id), offered, count in zip(logs, lacking, counts, strict=True):
        if gives or not offered:
            log.offered |= offered
            rows += log.take(stored, section_id, count)
    return rows
