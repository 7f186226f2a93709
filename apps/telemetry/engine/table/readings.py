"""A table of any size as a stream of readings and rejected cells."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from apps.common.engine.errors import InputError
from apps.common.engine.spreadsheets import cell
from apps.telemetry.engine.table.choices import DATE_ORDERS, Choices
from apps.telemetry.engine.table.file import ROW_FAULTS, TableFile
from apps.telemetry.engine.table.layout import Layout, ValueColumn
from apps.telemetry.engine.table.repeats import Repeats
from apps.telemetry.engine.table.spelling import Kind
from apps.telemetry.engine.table.times import TimeReader, iso_times

MAX_SENSORS = 5_000
WHOLE_ROW = -1

_READINGS = pl.Schema({"line": pl.Int64, "sensor": pl.Int64, "time_us": pl.Int64, "value": pl.Float64})
_REJECTED = pl.Schema({"line": pl.Int64, "sensor": pl.Int64, "text": pl.String, "reason": pl.String})


@dataclass(frozen=True)
class Batch:
    """`sensor` is an index into the stream's `names`, or WHOLE_ROW."""

    readings: pl.DataFrame  # line, sensor, time_us, value; in file order, and each sensor and time only once
    rejected: pl.DataFrame  # line, sensor, text, reason
    rows: int
    progress: float


def sensor_name(layout: Layout, label: str, value: ValueColumn) -> str:
    return label if len(layout.values) == 1 else f"{label}-{value.column.name}"


class ReadingStream:
    """Iterate once. `names` and `units` grow as a long file names new sensors."""

    def __init__(self, path: Path, choices: Choices, source: str | None = None) -> None:
        self._file = file = TableFile(path, choices, source)
        self._layout = layout = file.layout
        if not layout.times:
            raise InputError(f"{file.source}: no column of dates and times")
        self._times = {time.main.index: TimeReader(file, time) for time in layout.times}
        for reader in self._times.values():
            main = reader.columns.main
            if not reader.dated:
                raise InputError(f"{file.source}: column {main.name} has no dates, only values like {main.sample[0]!r}")
        if not layout.values:
            raise InputError(f"{file.source}: no column of values beside the time")
        self.names: list[str] = []
        self.units: list[str] = []
        self._sensors: dict[tuple[str, int], int] = {}

    def __iter__(self) -> Iterator[Batch]:
        with tempfile.TemporaryFile() as scratch:
            repeats = Repeats(scratch)
            for block in self._file.blocks():
                progress = self._file.cells.progress
                readings, rejected = self._read(block)
                readings, differing = repeats.split(readings)
                reason = pl.lit("an earlier row has another value for this time")
                rejected.append(differing.select("line", "sensor", text=pl.col("value").cast(pl.String), reason=reason))
                yield Batch(readings, pl.concat(rejected).sort("line", maintain_order=True), block.height, progress)

    def _read(self, block: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        lines, label = block["line"].to_numpy(), self._layout.label
        rejected = [pl.DataFrame(schema=_REJECTED)]

        def reject(rows: NDArray[np.bool_], sensors: NDArray[np.int64], cells: pl.Series, reason: str) -> None:
            if rows.any():
                text = cells.filter(rows).fill_null("").str.slice(0, 80)
                columns = {"line": lines[rows], "sensor": sensors[rows], "text": text}
                rejected.append(pl.DataFrame(columns).with_columns(reason=pl.lit(reason)))

        whole, first = np.full(block.height, WHOLE_ROW), block[self._layout.columns[0].key]
        usable = block["fault"].to_numpy() == 0
        for fault, reason in ROW_FAULTS.items():
            reject(block["fault"].to_numpy() == fault, whole, first, reason)
        if label:
            nameless = block[label.key].is_null().to_numpy() & usable
            reject(nameless, whole, first, "no sensor is named")
            usable &= ~nameless

        found = [pl.DataFrame(schema=_READINGS)]
        for reader in self._times.values():
            values = [value for value in self._layout.values if value.time is reader.columns]
            if not values:
                continue
            times = reader.instants(block, self._sensor_ids(block, values[0], usable))
            filled = block.select(pl.coalesce(value.column.key for value in values).is_not_null()).to_series()
            for fault in np.unique(times.fault[times.fault > 0]):
                faulty = usable & filled.to_numpy() & (times.fault == fault)
                reject(faulty, whole, reader.text(block), reader.reason(fault))
            timed = usable & (times.fault == 0)
            for value in values:
                sensors, cells = self._sensor_ids(block, value, usable), block[value.column.key]
                numbers, good = self._file.numbers(block, value.column), self._file.good(block, value)
                numeric = ~np.isnan(numbers)
                if label or value.column.kind != Kind.TEXT or numeric.any():  # remarks are not failed readings
                    reject(timed & ~numeric & cells.is_not_null().to_numpy(), sensors, cells, "not a number")
                if value.quality:
                    reject(timed & numeric & ~good, sensors, block[value.quality.key], "quality is not good")
                keep = timed & numeric & good
                found.append(pl.DataFrame([part[keep] for part in (lines, sensors, times.micros, numbers)], _READINGS))
        return pl.concat(found).sort("line", maintain_order=True), rejected

    def _sensor_ids(self, block: pl.DataFrame, value: ValueColumn, usable: NDArray[np.bool_]) -> NDArray[np.int64]:
        label, unit = self._layout.label, self._layout.unit
        if label is None:
            return np.full(block.height, self._sensor_id("", value, None))
        units = pl.col(unit.key).drop_nulls().first() if unit else pl.lit(None).first()
        named = block.filter(usable).group_by(label.key, maintain_order=True).agg(unit=units)
        ids = {name: self._sensor_id(name, value, its_unit) for name, its_unit in named.rows()}
        return block[label.key].replace_strict(ids, default=WHOLE_ROW, return_dtype=pl.Int64).to_numpy()

    def _sensor_id(self, label: str, value: ValueColumn, unit: str | None) -> int:
        key = (label, value.column.index)
        if key not in self._sensors:
            if len(self.names) == MAX_SENSORS:
                raise InputError(f"{self._file.source}: more than {MAX_SENSORS:,} sensors")
            name = sensor_name(self._layout, " ".join(label.split())[:200], value) if label else value.column.name
            self._sensors[key] = len(self.names)
            self.names.append(f"{name} (column {value.column.index + 1})" if name in self.names else name)
            self.units.append((unit or value.column.unit)[:40])
        return self._sensors[key]

    @property
    def used_timezone(self) -> bool:
        """Some time so far had no offset, and so depends on the chosen zone."""
        return any(reader.used_timezone for reader in self._times.values())

    def notes(self) -> list[str]:
        """How the file was read, where a person should check. Complete once the stream has ended."""
        notes = list(self._file.cells.notes)
        if self.used_timezone:
            notes.append(f"Times without an offset were read as {self._file.choices.timezone}.")
        if wordy := [each.column.name for each in self._layout.values if each.column.kind == Kind.TEXT]:
            notes.append(f"Words in {', '.join(wordy[:10])} are not readings.")
        if order := vars(self._file).get("date_order"):
            notes.append(f"Dates were read {DATE_ORDERS[order]}.")
        if any(reader.clock.unresolved for reader in self._times.values()):
            notes.append("The hour that repeats when clocks go back appears only once, and was read as its first pass.")
        return notes

    def as_csv(self, batch: Batch, names: list[str]) -> str:
        """Lines of time,sensor,value, with `names` in place of the file's own."""
        readings = batch.readings
        times = iso_times(readings["time_us"], self._file.choices.timezone)
        sensors = pl.Series("sensor", map(cell, names), pl.String).gather(readings["sensor"])
        return pl.DataFrame([times, sensors, readings["value"]]).write_csv(include_header=False)
