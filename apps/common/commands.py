"""The base of Beltsite's commands."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.core.management import BaseCommand

from apps.common.engine.spreadsheets import csv_chunks


class Command(BaseCommand):
    """Starts without Django's checks, which load every page. The console prints an InputError as one line."""

    requires_system_checks: list[str] = []

    def write_table(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        for chunk in csv_chunks(header, rows):
            self.stdout.write(chunk, ending="")

    def note(self, message: str) -> None:
        self.stderr.write(message, str)
