from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from apps.common.commands import Command as BaseCommand
from apps.common.engine.arrays import Ints
from apps.common.engine.errors import InputError
from apps.forecasting import files
from apps.forecasting.engine.backtest import backtest_chunks, errors_of
from apps.forecasting.engine.model import HYBRID, PERSISTENCE
from apps.forecasting.engine.predict import BatchForecast
from apps.forecasting.engine.record import Record
from apps.forecasting.engine.series import Series
from apps.imports.engine.choices import add_reader_options
from apps.plant.engine.description import read_plant

LONGEST_HORIZON = 1000
FITTED_SHARE = 0.8
DIGITS = 10


class Command(BaseCommand):
    help = "Forecast a column of a table, with its band. Rows are taken as evenly spaced."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a CSV file or a workbook")
        parser.add_argument("--column", required=True, help="the column to forecast")
        parser.add_argument("--horizon", type=int, default=30, help="steps ahead (default 30)")
        parser.add_argument("--plant", type=Path, help="a plant file, whose sensors name the columns")
        parser.add_argument(
            "--backtest",
            action="store_true",
            help="fit on the first 80%% of the rows, and forecast from each later one",
        )
        add_reader_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        path, name, horizon = options["file"], options["column"], options["horizon"]
        if not 1 <= horizon <= LONGEST_HORIZON:
            raise InputError(f"--horizon is {horizon}, and must be from 1 to {LONGEST_HORIZON:,} steps")
        if options["plant"]:
            series, load_cost = files.plant_series(path, name, read_plant(options["plant"]), options, self.note)
        else:
            table = files.oldest_first(files.open_table(path, options), self.note)
            series, load_cost = Series(files.column(table, name)), 0
        fitted = int(FITTED_SHARE * len(series)) if options["backtest"] else len(series)
        if np.isnan(series.values[:fitted]).all():
            raise InputError(f"{path}: column {name} has no number in the first 80% of its rows, which are fitted")

        # Imported this late so that bad input is refused without waiting for torch.
        from apps.forecasting.engine.fitting.forecaster import train

        model = train(series.part(0, fitted), horizon, unseen_load_cost=load_cost).model
        self.write_table(["origin", "step", "forecast", "lower", "upper", "model"], [])
        record = Record()
        for origins, forecast in backtest_chunks(model, series, np.arange(min(fitted, len(series) - 1), len(series))):
            self._write(origins, forecast)
            errors = errors_of(forecast.mean, series, origins)
            record += Record.of(errors, errors + forecast.mean - series.values[origins, None], forecast.half_band)
        if record.count:
            self.note(
                f'RMSE {record.rmse:.4g} against {record.same_rmse:.4g} for "same as now"; '
                f"the band covered {record.coverage:.0%}"
            )

    def _write(self, origins: Ints, forecast: BatchForecast) -> None:
        mean, half_band, steps = forecast.mean.ravel(), forecast.half_band.ravel(), forecast.mean.shape[1]
        frame = pl.DataFrame(
            {
                "origin": np.repeat(origins, steps),
                "step": np.tile(np.arange(1, steps + 1), len(origins)),
                "forecast": mean,
                "lower": mean - half_band,
                "upper": mean + half_band,
                "model": np.repeat(forecast.modelled, steps),
            }
        ).with_columns(
            pl.col("forecast", "lower", "upper").round_sig_figs(DIGITS),
            pl.col("model").replace_strict({True: HYBRID, False: PERSISTENCE}),
        )
        self.stdout.write(frame.write_csv(include_header=False), ending="")
