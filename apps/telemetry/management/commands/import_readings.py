import math
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from apps.common import commands
from apps.common.engine.errors import InputError
from apps.plant.models import Site
from apps.telemetry.engine.table import Choices, NameIndex, ReadingStream
from apps.telemetry.imports.matching import SensorNames
from apps.telemetry.imports.routes import Route
from apps.telemetry.imports.storing import store_stream
from apps.telemetry.imports.tally import Tally, without_faults
from apps.telemetry.models.imports import Import
from apps.telemetry.store import CLOCK_TOLERANCE_S

SHOWN_REJECTED = 10


class Command(commands.Command):
    help = "Store the readings in a CSV or XLSX file. Columns named after a sensor go to that sensor."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="print what would be stored; needs no site")
        parser.add_argument("--map", action="append", default=[], metavar="COLUMN=SENSOR", help="may be repeated")
        parser.add_argument("--timezone", metavar="ZONE", help="of times without an offset (default: UTC)")
        parser.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="where the dates do not show it")
        parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="where the numbers do not show it")
        parser.add_argument("--good-quality", metavar="CODE", help="what the quality column says of a good reading")
        parser.add_argument("--sheet", help="of a workbook (default: the first that holds a table)")

    def handle(self, file: Path, **options: Any) -> None:
        given = {name: options[name] for name in Choices.__dataclass_fields__ if options[name]}
        stream = ReadingStream(file, Choices(**given))
        mapping = _Mapping(options["map"])
        with tqdm(total=100, disable=None, leave=False, bar_format="{l_bar}{bar}| {remaining}") as bar:
            report = (
                self._print(stream, mapping, bar) if options["dry_run"] else _store(file, given, stream, mapping, bar)
            )
        rejected = [
            f"{file}: line {line}: {column + ': ' if column else ''}{text!r}: {reason}"
            for line, column, text, reason in report["first_rejected"][:SHOWN_REJECTED]
        ]
        if not report["readings"]:
            raise InputError(_why_nothing(file, rejected, report.get("skipped")))
        for line in (*rejected, *report["notes"], *mapping.unused(stream.names), _summary(report)):
            self.note(line)

    def _print(self, stream: ReadingStream, mapping: "_Mapping", bar: tqdm) -> dict[str, Any]:
        tally, newest_us = Tally(stream), 0
        for batch in stream:
            batch = without_faults(batch, math.inf)  # the output must not depend on the day it is made
            if batch.readings.height:
                names = [mapping.sensor(name) or name for name in stream.names]
                header = "" if tally.readings else "time,sensor,value\n"
                self.stdout.write(header + stream.as_csv(batch, names), ending="")
                newest_us = max(newest_us, batch.readings["time_us"].to_numpy().max())
            tally.add(batch)
            bar.update(batch.progress * 100 - bar.n)
        report = tally.report()
        if newest_us / 1e6 > time.time() + CLOCK_TOLERANCE_S:
            report["notes"].append("Some times lie in the future, and cannot be stored yet. Check --timezone.")
        return report


class _Mapping:
    def __init__(self, pairs: list[str]) -> None:
        self._sensors = {}
        for pair in pairs:
            column, _, sensor = pair.rpartition("=")
            if not column or not sensor:
                raise InputError(f"--map {pair!r}: write it as COLUMN=SENSOR")
            self._sensors[column] = sensor.strip()
        self._index = NameIndex(self._sensors)

    def sensor(self, column: str) -> str | None:
        return next((self._sensors[name] for name in self._index.matches(column)), None)

    def unused(self, columns: list[str]) -> Iterator[str]:
        used = {name for column in columns for name in self._index.matches(column)}
        return (f"--map: the file has no column {name!r}." for name in self._sensors if name not in used)


def _store(file: Path, given: dict[str, str], stream: ReadingStream, mapping: _Mapping, bar: tqdm) -> dict[str, Any]:
    names, site_zone = SensorNames(), Site.current().time_zone

    def route(column: str, unit: str) -> Route | None:
        if stream.used_timezone and "timezone" not in given and site_zone != "UTC":
            raise InputError(f"{file}: its times have no offset: give --timezone {site_zone}, or --timezone UTC")
        return Route(sensor) if (sensor := mapping.sensor(column)) else names.route(column, unit)

    record = Import.objects.create(
        name=file.name, created_by="command line", choices=given, stage=Import.Stage.IMPORTING
    )
    try:
        store_stream(record, stream, route, lambda fraction, _: bar.update(fraction * 100 - bar.n))
    except InputError as error:
        undo = f" ({record.stored:,} readings were stored first; the Import page can undo them)"
        raise InputError(f"{error}{undo if record.stored else ''}") from error
    finally:
        if not record.spans:
            record.rejected_file.delete(save=False)
            record.delete()
    return record.report


def _why_nothing(file: Path, rejected: list[str], skipped: list[str] | None) -> str:
    if rejected:
        return f"{rejected[0]}; no row could be read"
    if skipped:
        listed = ", ".join(skipped[:10])
        return f"{file}: no column has a sensor's code and unit ({listed}): give --map COLUMN=SENSOR"
    return f"{file}: no readings"


def _summary(report: dict[str, Any]) -> str:
    parts = [f"{report['rows']:,} rows"]
    if "added" in report:
        parts += [f"{report['added']:,} readings stored", f"{report['repeated']:,} already there"]
    else:
        parts.append(f"{report['readings']:,} readings")
    parts.append(f"{report['rejected']:,} rejected.")
    skipped = (
        f" Left out, with no sensor of that code and unit: {', '.join(report['skipped'][:30])}."
        if report.get("skipped")
        else ""
    )
    return ", ".join(parts) + skipped
