"""The sections that can be watched, worked out once for each version of the plant."""

from functools import lru_cache

from django.db.models import Count

from apps.monitoring.engine.assessment import SETTLING_S, Place
from apps.plant.current import StoredPlant
from apps.plant.engine.levels import levels
from apps.plant.models import FrameSetting


@lru_cache(maxsize=1)
def places(stored: StoredPlant) -> dict[int, Place]:
    """By section id. A section without a sensor is left out."""
    counted = FrameSetting.objects.values("section").annotate(settings=Count("id"))
    adjusted = set(counted.filter(settings__gt=1).values_list("section", flat=True))
    found = {}
    for code, (conveyor, section) in stored.plant.section_by_code.items():
        sensor, speed = stored.plant.sensor("deviation", code), stored.plant.sensor("speed", conveyor.code)
        section_id, setting = stored.section_ids[code], stored.frame_settings.get(code)
        if sensor:
            found[section_id] = Place(
                section_id=section_id,
                conveyor=conveyor,
                section=section,
                levels=levels(conveyor, section),
                sensor=sensor,
                sensor_id=stored.sensor_ids[sensor.code],
                speed_sensor_id=stored.sensor_ids[speed.code] if speed else None,
                speed_stale_s=speed.stale_s if speed else 0,
                setting_id=setting.pk if setting else None,
                settled_s=setting.set_at.timestamp() + SETTLING_S if setting and section_id in adjusted else 0,
            )
    return found
