"""Recognises columns that are named after a sensor."""

from apps.plant.models import Sensor
from apps.telemetry.engine.table import NameIndex
from apps.telemetry.engine.table.names import OWN_UNITS
from apps.telemetry.imports.routes import Route


class SensorNames:
    def __init__(self) -> None:
        self.sensors = {sensor.code: sensor for sensor in Sensor.objects.all()}
        self._index = NameIndex(self.sensors)

    def route(self, column: str, unit: str) -> Route | None:
        """None also where the file gives another unit than the sensor's, since its numbers would be wrong."""
        found = self._index.matches(column)
        if len(found) != 1 or (unit and OWN_UNITS.get(unit.lower()) != self.sensors[found[0]].unit):
            return None
        return Route(found[0])
