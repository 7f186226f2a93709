import csv
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np

from apps.common.commands import Command as BaseCommand
from apps.common.engine.errors import InputError
from apps.forecasting import files
from apps.forecasting.engine.anomaly import FEWEST_ROWS, episodes
from apps.imports.engine.choices import add_reader_options

MOST_COLUMNS = 200  # bounds the time and memory of the fit


class Command(BaseCommand):
    help = "Score each row of a table by a one-class SVM fitted to the first rows. A score above 1 starts an anomaly."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a CSV file or a workbook")
        parser.add_argument("--columns", required=True, metavar="A,B", help='quote a name that holds a comma: A,"B, C"')
        parser.add_argument("--train-rows", required=True, type=int, metavar="N", help="the first N rows are normal")
        add_reader_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        path, train_rows = options["file"], options["train_rows"]
        typed = next(csv.reader([" ".join(options["columns"].splitlines())], skipinitialspace=True))
        names = list(dict.fromkeys(filter(None, map(str.strip, typed))))
        if not 1 <= len(names) <= MOST_COLUMNS:
            raise InputError(f"--columns names {len(names)} columns, and must name from 1 to {MOST_COLUMNS}")
        if train_rows < FEWEST_ROWS:
            raise InputError(f"--train-rows is {train_rows}, and must be at least {FEWEST_ROWS}")
        table = files.oldest_first(files.open_table(path, options), self.note)
        values = np.column_stack([files.column(table, name) for name in names])
        if train_rows > len(table):
            raise InputError(f"{path}: --train-rows is {train_rows}, and the file has only {len(table)} rows")
        if len(empty := np.flatnonzero(np.isnan(values[:train_rows]).all(axis=0))):
            raise InputError(f"{path}: column {names[empty[0]]} has no number in the first {train_rows} rows")
        if missing := int(np.isnan(values).sum()):
            self.note(f"{path}: {missing:,} cells hold no number, and count as the last number above them")

        from apps.forecasting.engine.fitting.svm import table_scores

        scores = table_scores(values, train_rows)
        rows = zip(range(len(table)), scores.round(4).tolist(), episodes(scores).astype(int).tolist(), strict=True)
        self.write_table(["row", "score", "anomalous"], rows)
