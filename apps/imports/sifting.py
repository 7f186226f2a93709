"""What stands between a file's numbers and the readings that are stored: sensors, factors, faults and invalid zeros."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from apps.common.engine.arrays import Bools, Floats
from apps.common.engine.messages import gettext_noop, say
from apps.imports.engine.column_names import NameIndex
from apps.imports.engine.stream import ReadingBatch
from apps.imports.routes import without_unit
from apps.plant.engine.description import PlantSpec
from apps.readings.store import faults

# Plant SCADA writes invalid data as 0.0. A belt that tracks well passes through zero, but does not stay there.
LONG_ZERO_RUN = 10
INVALID_ZEROS = say(
    "one of {count} or more exact zeros in a row, which as a deviation is invalid data", count=LONG_ZERO_RUN
)
FUTURE = gettext_noop("the time is in the future; check the file's time zone")


def reasons_with_figures() -> list[str]:
    return [str(INVALID_ZEROS), *faults(np.empty(0), np.empty(0), 0)]


class SensorNames:
    """Recognises columns that are named after a sensor."""

    def __init__(self, plant: PlantSpec | None) -> None:
        self.sensors = plant.sensor_by_code if plant else {}
        self._index = NameIndex(self.sensors)

    def sensor(self, column: str, unit: str) -> str | None:
        """The code of the sensor that this column is named after, if any."""
        found = self._index.matches(column) or self._index.matches(without_unit(column, unit))
        return found[0] if len(found) == 1 else None

    def is_deviation(self, code: str) -> bool:
        """Whether the plant has a deviation sensor of this code."""
        return code in self.sensors and self.sensors[code].kind == "deviation"


def scaled(batch: ReadingBatch, factors: dict[int, float]) -> ReadingBatch:
    """`factors` is by a column's index in the stream's names."""
    factor = pl.col("sensor").replace_strict(factors, default=1.0, return_dtype=pl.Float64) if factors else 1.0
    return replace(batch, readings=batch.readings.with_columns(pl.col("value") * factor))


def without_faults(batch: ReadingBatch, now_s: float) -> ReadingBatch:
    """Moves to the rejected what no sensor can have read. History cannot lie ahead of now, as a live reading may."""
    time_s, values = batch.readings["time_us"].to_numpy() / 1e6, batch.readings["value"].to_numpy()
    kept = np.ones(len(values), bool)
    for reason, rows in {FUTURE: time_s > now_s + 1e-3, **faults(time_s, values, now_s)}.items():
        if rows[kept].any():
            batch = batch.rejecting(rows[kept], reason)
            kept &= ~rows
    return batch


def without_zero_runs(batches: Iterable[ReadingBatch], columns: Callable[[], list[int]]) -> Iterator[ReadingBatch]:
    """Moves to the rejected the long runs of exact zeros in these columns, which are asked for after each batch.

    A short run at the end of a batch waits for the next batch, which shows whether it goes on.
    """
    waiting: ReadingBatch | None = None
    in_long_run: set[int] = set()
    for batch in batches:
        if not (chosen := columns()):
            yield batch
            continue
        readings = pl.concat([waiting.readings, batch.readings]) if waiting else batch.readings
        marks = _zero_runs(readings, chosen, in_long_run)
        zero, long, last = (marks[name].to_numpy() for name in ("zero", "long", "last"))
        in_long_run = (in_long_run - set(marks["sensor"].unique())) | set(marks["sensor"].filter(zero & long & last))
        waits = zero & last & ~long
        waiting = ReadingBatch(readings.filter(waits), batch.rejected.clear(), 0, 1)
        yield replace(batch, readings=readings.filter(~waits)).rejecting((zero & long)[~waits], str(INVALID_ZEROS))
    if waiting and waiting.readings.height:
        yield waiting


def in_zero_runs(values: Floats) -> Bools:
    """Which values of one whole column lie in a long run of exact zeros."""
    marks = _zero_runs(pl.DataFrame({"sensor": np.zeros(len(values), int), "value": values}), [0], set())
    return (marks["zero"] & marks["long"]).to_numpy()


def _zero_runs(readings: pl.DataFrame, columns: list[int], in_long_run: set[int]) -> pl.DataFrame:
    """For each reading, whether it is a `zero` in these columns, and its run is `long` or its column's `last`."""
    sensor, run = pl.col("sensor"), pl.col("run")
    return (
        readings.select("sensor", zero=(pl.col("value") == 0) & sensor.is_in(columns))
        .with_columns(run=pl.col("zero").rle_id().over("sensor"))
        .with_columns(
            long=(pl.len().over("sensor", "run") >= LONG_ZERO_RUN) | (sensor.is_in(in_long_run) & (run == 0)),
            last=run == run.max().over("sensor"),
        )
    )
