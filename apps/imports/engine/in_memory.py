"""A whole table in memory, as named columns of numbers, for the commands that compute on one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from apps.common.engine.arrays import Floats
from apps.common.engine.errors import InputError
from apps.imports.engine.cells import Kind
from apps.imports.engine.choices import Choices, ColumnRole
from apps.imports.engine.column_names import NameIndex
from apps.imports.engine.file import HEAD_ROWS, ROW_FAULTS, TableFile
from apps.imports.engine.local_clock import iso_times, mostly_falls
from apps.imports.engine.time_reader import TimeReader
from apps.imports.engine.timestamps import SECOND_US

MAX_TABLE_CELLS = 60_000_000


@dataclass(frozen=True)
class WholeTable:
    source: str
    names: list[str]  # of the value columns
    lines: NDArray[np.int64]
    time_name: str
    newest_first: bool  # as far as the first rows' times can be read
    _columns: list[tuple[str, Floats]]
    _times: pl.Series | None  # seconds as Float64, or UTC microseconds as Int64
    _timezone: str

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return bool(self._index.matches(name))

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(name for name, _ in self._columns)

    def column(self, name: str) -> Floats:
        """NaN where a cell is blank, a word, or of bad quality."""
        found = self._index.matches(name)
        if not found:
            listed = ", ".join(self.names[:30]) + (", …" if len(self.names) > 30 else "")
            raise InputError(f"{self.source}: no column named {name!r}; it has {listed or 'no values'}")
        if len(found) > 1:
            raise InputError(f"{self.source}: {len(found)} columns are named {name!r}")
        values = dict(self._columns)[found[0]]
        if np.isnan(values).all():
            raise InputError(f"{self.source}: column {found[0]} holds no numbers")
        return values

    def upside_down(self) -> "WholeTable":
        """The same rows, from the last to the first."""
        columns = [(name, values[::-1].copy()) for name, values in self._columns]
        times = None if self._times is None else self._times.reverse()
        return replace(self, lines=self.lines[::-1], newest_first=not self.newest_first, _columns=columns, _times=times)

    def has_numbers(self, name: str) -> bool:
        """Whether there is such a column, with at least one number."""
        found = self._index.matches(name)
        return any(own in found and not np.isnan(values).all() for own, values in self._columns)

    @property
    def seconds(self) -> Floats:
        """The file's own number of seconds, or Unix time. Only in a table read with `timed`."""
        assert self._times is not None
        return self._times.to_numpy() / (SECOND_US if self._times.dtype == pl.Int64 else 1)

    def time_labels(self) -> list[str]:
        """Each row's time, to be printed."""
        assert self._times is not None
        if self._times.dtype == pl.Int64:
            return iso_times(self._times, self._timezone).to_list()
        return list(map(repr, self._times.to_list()))


def read_table(path: Path, *, timed: bool = False, **choices: Any) -> WholeTable:
    """Rows in file order; a long file is turned wide. Unless `timed`, times are not interpreted and may be absent."""
    file = TableFile(path, Choices(**choices), computing=True)
    layout = file.settled_layout(timed=timed)
    if timed and len(layout.times) > 1:
        raise InputError(f"{file.source}: {len(layout.times)} time columns; this command needs one for all values")
    parts = list(_parts(file, timed))
    if not parts:
        raise InputError(f"{file.source}: no rows of data")
    frame = pl.concat(parts)
    if layout.names:
        frame, columns = _turn_wide(file, frame, timed)
        names = [name for name, _ in columns]
        if len(columns) == len(layout.values):  # with one label throughout, the columns' own names are clear too
            own = zip(layout.values, columns, strict=True)
            columns += [(value.column.name, values) for value, (name, values) in own if name != value.column.name]
    else:
        names = [value.column.name for value in layout.values]
        columns = [(each.name, frame[each.key].to_numpy().copy()) for each in layout.columns if each.key in frame]
    times, main = frame["time"] if timed else None, layout.times[0].main if layout.times else None
    return WholeTable(
        source=file.source,
        names=names,
        lines=frame["line"].to_numpy(),
        time_name=main.name if main and main.named and layout.roles.get(main) != ColumnRole.YEAR else "time",
        newest_first=_opens_falling(file) if times is None else mostly_falls(times.head(HEAD_ROWS)),
        _columns=columns,
        _times=times,
        _timezone=file.choices.timezone,
    )


def _opens_falling(file: TableFile) -> bool:
    if not file.layout.times or not file.layout.times[0].main.named:
        return False
    try:
        head = next(file.blocks()).head(HEAD_ROWS)
        return mostly_falls(_times(file, TimeReader(file, file.layout.times[0], needs_dates=False), head))
    except InputError:  # a table read without its times need not have readable ones
        return False


def _parts(file: TableFile, timed: bool) -> Iterator[pl.DataFrame]:
    layout, cells = file.layout, 0
    reader = TimeReader(file, layout.times[0], needs_dates=False) if timed else None
    # What looks like a time or a quality code can still be asked for by name.
    others = {each.index: each for each in layout.columns if each.kind == Kind.NUMBER and not (timed or layout.names)}
    for value in layout.values:
        others.pop(value.column.index, None)
    for block in file.blocks():
        cells += block.height * len(layout.columns)
        if cells > MAX_TABLE_CELLS:
            raise InputError(f"{file.source}: more than {MAX_TABLE_CELLS:,} cells")
        if (faulty := block.filter(pl.col("fault") > 0)).height:
            raise InputError(f"{file.source}: line {faulty['line'][0]}: {ROW_FAULTS[faulty['fault'][0]]}")
        part = {"line": block["line"]} | {each.key: pl.Series(file.numbers(block, each)) for each in others.values()}
        for value in layout.values:
            good = np.logical_and.reduce([file.good(block, quality) for quality in value.qualities])
            part[value.column.key] = pl.Series(np.where(good, file.numbers(block, value.column), np.nan))
        if layout.names:
            part["label"] = block["label"].fill_null("")
            part["time"] = layout.times[0].text(block) if layout.times else pl.repeat("", block.height, eager=True)
        if reader:
            part["time"] = _times(file, reader, block)
        yield pl.DataFrame(part)


def _times(file: TableFile, reader: TimeReader, block: pl.DataFrame) -> pl.Series:
    values: NDArray[np.int64] | Floats
    if reader.dated:
        labels = block["label"].hash().to_numpy().view(np.int64) if file.layout.names else None
        times = reader.instants(block, np.zeros(block.height, np.int64) if labels is None else labels)
        values, faults = times.micros, times.fault
    else:
        values = reader.seconds(block)
        faults = np.isnan(values).astype(np.int8)
    if faults.any():
        at = int(np.argmax(faults > 0))
        reason = reader.reason(faults[at]) if reader.dated else "not a time"
        raise InputError(f"{file.source}: line {block['line'][at]}: {reader.columns.text(block)[at][:60]!r}: {reason}")
    return pl.Series(values)


def _turn_wide(file: TableFile, frame: pl.DataFrame, timed: bool) -> tuple[pl.DataFrame, list[tuple[str, Floats]]]:
    # A time that a sensor has twice, as in a repeated hour, makes two rows.
    frame = frame.with_columns(turn=pl.int_range(pl.len()).over("time", "label"))
    rows = frame.group_by("time", "turn").agg(pl.col("line").min()).sort(["time", "turn"] if timed else "line")
    if rows.height * frame["label"].n_unique() * len(file.layout.values) > MAX_TABLE_CELLS:
        raise InputError(f"{file.source}: more than {MAX_TABLE_CELLS:,} cells once each sensor has a column")
    placed = frame.join(rows.drop("line").with_row_index("row"), on=["time", "turn"], maintain_order="left")
    columns = []
    for (label,), own in placed.group_by("label", maintain_order=True):
        for value in file.layout.values:
            values = np.full(rows.height, np.nan)
            values[own["row"].to_numpy()] = own[value.column.key].to_numpy()
            columns.append((file.layout.sensor_name(str(label), value), values))
    return rows, columns
