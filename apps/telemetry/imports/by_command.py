"""An import, or its dry run, done at once from a file on this machine."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from apps.common.engine.errors import InputError
from apps.plant.models import Site
from apps.telemetry.engine.table import Choices, NameIndex, ReadingStream
from apps.telemetry.imports.matching import SensorNames
from apps.telemetry.imports.routes import Route
from apps.telemetry.imports.storing import store_stream
from apps.telemetry.imports.tally import Tally, without_faults
from apps.telemetry.models.imports import Import
from apps.telemetry.store import CLOCK_TOLERANCE_S

Report = dict[str, Any]


class FileImport:
    def __init__(self, path: Path, choices: dict[str, str], sensors: dict[str, str]) -> None:
        """`sensors` holds a sensor's code by column name."""
        self._path, self._choices, self._sensors = path, choices, sensors
        self._stream = ReadingStream(path, Choices(**choices))
        self._columns = NameIndex(sensors)

    def _mapped(self, column: str) -> str | None:
        return next((self._sensors[name] for name in self._columns.matches(column)), None)

    def unused_mappings(self) -> list[str]:
        used = {name for column in self._stream.names for name in self._columns.matches(column)}
        return [name for name in self._sensors if name not in used]

    def dry_run(self, write: Callable[[str], object], progress: Callable[[float, str], object]) -> Report:
        stream, tally, newest_us = self._stream, Tally(self._stream), 0
        for batch in stream:
            batch = without_faults(batch, math.inf)  # the output must not depend on the day it is made
            if batch.readings.height:
                names = [self._mapped(name) or name for name in stream.names]
                write(("" if tally.readings else "time,sensor,value\n") + stream.as_csv(batch, names))
                newest_us = max(newest_us, batch.readings["time_us"].to_numpy().max())
            tally.add(batch)
            progress(batch.progress, "")
        report = tally.report()
        if newest_us / 1e6 > time.time() + CLOCK_TOLERANCE_S:
            report["notes"].append("Some times lie in the future, and cannot be stored yet. Check --timezone.")
        return report

    def store(self, progress: Callable[[float, str], object]) -> Report:
        names, zone = SensorNames(), Site.current().time_zone

        def route(column: str, unit: str) -> Route | None:
            # The dry run knows no site and assumes UTC, so taking the site's zone here would store other times.
            if self._stream.used_timezone and "timezone" not in self._choices and zone != "UTC":
                raise InputError(f"{self._path}: its times have no offset: give --timezone {zone}, or --timezone UTC")
            return Route(sensor) if (sensor := self._mapped(column)) else names.route(column, unit)

        record = Import(name=self._path.name, created_by="command line", choices=self._choices)
        record.stage = Import.Stage.IMPORTING
        record.save()
        try:
            return store_stream(record, self._stream, route, progress)
        except InputError as error:
            undo = f" ({record.stored:,} readings were stored first; the Import page can undo them)"
            raise InputError(f"{error}{undo if record.stored else ''}") from error
        finally:
            if not record.spans:
                record.delete_with_files()
