"""An import, or its dry run, done at once from a file on this machine."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from apps.common.engine.errors import InputError
from apps.plant.models import Site
from apps.telemetry.engine.samples import CLOCK_TOLERANCE_S
from apps.telemetry.engine.table import Choices, NameIndex, ReadingStream
from apps.telemetry.imports.matching import SensorNames
from apps.telemetry.imports.routes import Route
from apps.telemetry.imports.storing import store_stream
from apps.telemetry.imports.tally import Report, Tally, without_faults
from apps.telemetry.models.imports import Import

Progress = Callable[[float, str], object]


class ColumnMap:
    """The sensors that a person gave for some of the columns."""

    def __init__(self, sensors: dict[str, str]) -> None:
        self._sensors, self._columns = sensors, NameIndex(sensors)

    def sensor(self, column: str) -> str | None:
        return next((self._sensors[name] for name in self._columns.matches(column)), None)

    def notes(self, columns: list[str]) -> list[str]:
        used = {name for column in columns for name in self._columns.matches(column)}
        return [f"--map: the file has no column {name!r}." for name in self._sensors if name not in used]


def dry_run(
    path: Path, choices: dict[str, str], mapped: ColumnMap, progress: Progress, write: Callable[[str], object]
) -> Report:
    """Asks no site, so that its output depends only on the file and the choices."""
    stream = ReadingStream(path, Choices(**choices))
    tally, newest_us = Tally(stream), 0
    for batch in stream:
        batch = without_faults(batch, now_s=math.inf)
        if batch.readings.height:
            names = [mapped.sensor(name) or name for name in stream.names]
            write(("" if tally.readings else "time,sensor,value\n") + stream.as_csv(batch, names))
            newest_us = max(newest_us, batch.readings["time_us"].to_numpy().max())
        tally.add(batch)
        progress(batch.progress, "")
    report = tally.report()
    report["notes"] += mapped.notes(stream.names)
    if stream.used_timezone and "timezone" not in choices:
        report["notes"].append("A real import reads them in the site's zone. Give that as --timezone to see the same.")
    if newest_us / 1e6 > time.time() + CLOCK_TOLERANCE_S:
        report["notes"].append("Some times lie in the future, and cannot be stored yet. Check --timezone.")
    return report


def store(path: Path, choices: dict[str, str], mapped: ColumnMap, progress: Progress) -> Report:
    choices = {"timezone": Site.current().time_zone} | choices
    stream, names = ReadingStream(path, Choices(**choices)), SensorNames()

    def route(column: str, unit: str) -> Route | None:
        return Route(sensor) if (sensor := mapped.sensor(column)) else names.route(column, unit)

    record = Import.objects.create(
        name=path.name, created_by="command line", choices=choices, stage=Import.Stage.IMPORTING
    )
    try:
        report = store_stream(record, stream, route, progress)
    except InputError as error:
        undo = f" ({record.stored:,} readings were stored first; the Import page can undo them)"
        raise InputError(f"{error}{undo if record.stored else ''}") from error
    finally:
        if not record.spans:
            record.delete_with_files()
    report["notes"] += mapped.notes(stream.names)
    if skipped := report["skipped"]:
        if not record.routes:
            cause = f"no column has a sensor's code and unit ({_some(skipped)})"
            raise InputError(f"{path}: {cause}: give --map COLUMN=SENSOR")
        report["notes"].append(f"Left out, with no sensor of that code and unit: {_some(skipped)}.")
    return report


def _some(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
