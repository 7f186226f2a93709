from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from apps.common import commands
from apps.common.engine.errors import InputError
from apps.telemetry.engine.table import add_reader_options, reader_choices
from apps.telemetry.imports import by_command
from apps.telemetry.imports.tally import Report

SHOWN_REJECTED = 10


class Command(commands.Command):
    help = "Store the readings in a CSV or XLSX file. Columns named after a sensor go to that sensor."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="print what would be stored; needs no site")
        parser.add_argument("--map", action="append", default=[], metavar="COLUMN=SENSOR", help="may be repeated")
        add_reader_options(parser, default_zone="the site's, and UTC in a dry run")

    def handle(self, file: Path, **options: Any) -> None:
        choices, mapped = reader_choices(options), by_command.ColumnMap(dict(map(_mapping, options["map"])))
        with tqdm(total=100, disable=None, leave=False, bar_format="{l_bar}{bar}| {remaining}") as bar:

            def progress(fraction: float, message: str) -> None:
                bar.update(fraction * 100 - bar.n)

            if options["dry_run"]:
                report = by_command.dry_run(file, choices, mapped, progress, partial(self.stdout.write, ending=""))
                outcome = f"{report['readings']:,} readings"
            else:
                report = by_command.store(file, choices, mapped, progress)
                outcome = f"{report['added']:,} readings stored, {report['repeated']:,} already there"
        rejected = _rejected(file, report)
        if not report["readings"]:
            raise InputError(f"{rejected[0]}; no row could be read" if rejected else f"{file}: no readings")
        for line in (*rejected, *report["notes"]):
            self.note(line)
        self.note(f"{report['rows']:,} rows, {outcome}, {report['rejected']:,} rejected.")


def _mapping(pair: str) -> tuple[str, str]:
    column, _, sensor = pair.rpartition("=")
    if not column or not sensor:
        raise InputError(f"--map {pair!r}: write it as COLUMN=SENSOR")
    return column, sensor.strip()


def _rejected(file: Path, report: Report) -> list[str]:
    return [
        f"{file}: line {line}: {column + ': ' if column else ''}{text!r}: {reason}"
        for line, column, text, reason in report["first_rejected"][:SHOWN_REJECTED]
    ]
