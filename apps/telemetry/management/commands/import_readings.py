from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from apps.common import commands
from apps.common.engine.errors import InputError
from apps.telemetry.engine.table import add_reader_options, reader_choices
from apps.telemetry.imports.by_command import FileImport, Report

SHOWN = 10


class Command(commands.Command):
    help = "Store the readings in a CSV or XLSX file. Columns named after a sensor go to that sensor."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="print what would be stored; needs no site")
        parser.add_argument("--map", action="append", default=[], metavar="COLUMN=SENSOR", help="may be repeated")
        add_reader_options(parser)

    def handle(self, file: Path, **options: Any) -> None:
        source = FileImport(file, reader_choices(options), dict(map(_mapping, options["map"])))
        run = partial(source.dry_run, partial(self.stdout.write, ending="")) if options["dry_run"] else source.store
        with tqdm(total=100, disable=None, leave=False, bar_format="{l_bar}{bar}| {remaining}") as bar:
            report = run(lambda fraction, _: bar.update(fraction * 100 - bar.n))
        if not report["readings"]:
            raise InputError(_why_nothing(file, report))
        for line in (*_rejected(file, report), *report["notes"]):
            self.note(line)
        for column in source.unused_mappings():
            self.note(f"--map: the file has no column {column!r}.")
        if skipped := report.get("skipped"):
            self.note(f"Left out, with no sensor of that code and unit: {_some(skipped)}.")
        outcome = (
            "{added:,} readings stored, {repeated:,} already there" if "added" in report else "{readings:,} readings"
        )
        self.note(f"{{rows:,}} rows, {outcome}, {{rejected:,}} rejected.".format(**report))


def _mapping(pair: str) -> tuple[str, str]:
    column, _, sensor = pair.rpartition("=")
    if not column or not sensor:
        raise InputError(f"--map {pair!r}: write it as COLUMN=SENSOR")
    return column, sensor.strip()


def _rejected(file: Path, report: Report) -> list[str]:
    return [
        f"{file}: line {line}: {column + ': ' if column else ''}{text!r}: {reason}"
        for line, column, text, reason in report["first_rejected"][:SHOWN]
    ]


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")


def _why_nothing(file: Path, report: Report) -> str:
    if (skipped := report.get("skipped")) and not report["routed"]:
        return f"{file}: no column has a sensor's code and unit ({_some(skipped)}): give --map COLUMN=SENSOR"
    return f"{_rejected(file, report)[0]}; no row could be read" if report["rejected"] else f"{file}: no readings"
