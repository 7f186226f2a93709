"""The sections that can be watched, worked out once for each version of the plant."""

from functools import lru_cache

from apps.monitoring.engine.place import SETTLING_S, Place
from apps.plant.current import StoredPlant
from apps.plant.engine.levels import levels


@lru_cache(maxsize=1)
def places(stored: StoredPlant) -> dict[int, Place]:
    """By section id. A section without a sensor is left out."""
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
                settled_s=stored.adjusted_s[code] + SETTLING_S if code in stored.adjusted_s else 0,
            )
    return found
