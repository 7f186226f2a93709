"""What a section's model assumes. Once any of it changes, the model stands down until a new one is trained."""

import time
from functools import lru_cache
from typing import Any

from django.db.models import Count

from apps.forecasting.engine.model import FORMAT_VERSION
from apps.plant.current import StoredPlant
from apps.plant.models import FrameSetting
from apps.vision.evidence import calibration_times

Basis = dict[str, Any]

CALIBRATIONS_FRESH_S = 2
CHANGES = {
    "frame": "The frame was adjusted",
    "calibrated_s": "The camera was calibrated",
    "sensor": "The section has another sensor",
    "settings": "The section's settings changed",
    "format": "The stored model is from another release",
}


def bases(stored: StoredPlant) -> dict[str, Basis]:
    """By section code, for the sections that have a sensor. The same object until something changes."""
    return _bases(stored, _calibrations(stored, time.monotonic() // CALIBRATIONS_FRESH_S))


def change(assumed: Basis, present: Basis) -> str | None:
    return next((words for key, words in CHANGES.items() if assumed.get(key) != present[key]), None)


def shift_times_s(section_id: int, basis: Basis) -> list[float]:
    """When the section's level is known to have shifted, oldest first."""
    adjusted = FrameSetting.objects.filter(section_id=section_id).values_list("set_at", flat=True)[1:]
    return sorted(filter(None, [*(set_at.timestamp() for set_at in adjusted), basis["calibrated_s"]]))


def last_shift_s(basis: Basis) -> float:
    return max(basis["frame"][0], basis["calibrated_s"])


@lru_cache(maxsize=1)
def _calibrations(stored: StoredPlant, period: float) -> frozenset[tuple[int, float]]:
    return frozenset(calibration_times().items())


@lru_cache(maxsize=1)
def _bases(stored: StoredPlant, calibrations: frozenset[tuple[int, float]]) -> dict[str, Basis]:
    calibrated_s, found = dict(calibrations), {}
    # A section's first setting is where its frame has always been, and no adjustment.
    adjusted = set(
        FrameSetting.objects.values("section").annotate(n=Count("id")).filter(n__gt=1).values_list("section", flat=True)
    )
    for code, (conveyor, section) in stored.plant.section_by_code.items():
        if sensor_id := stored.sensor_id("deviation", code):
            setting, frame = stored.frame_settings.get(code), section.frame
            set_s = setting.set_at.timestamp() if setting and setting.section_id in adjusted else 0
            found[code] = {
                "frame": [set_s, frame.elevation_deg, frame.trough_deg, frame.tilt_deg],
                "calibrated_s": calibrated_s.get(sensor_id, 0),
                "sensor": sensor_id,
                "settings": [
                    *(section.horizon_s, section.position_m, conveyor.loop_length_m, conveyor.speed_mps),
                    *(stored.sensor_id(kind, conveyor.code) for kind in ("speed", "feed")),
                ],
                "format": FORMAT_VERSION,
            }
    return found
