"""A time column as instants: written out, counted from 1970, a spreadsheet's day numbers, or plain seconds."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from apps.common.engine.errors import InputError
from apps.telemetry.engine.table import clocks, names
from apps.telemetry.engine.table.file import TableFile
from apps.telemetry.engine.table.layout import TimeColumns
from apps.telemetry.engine.table.spelling import DAY_ZERO, Kind
from apps.telemetry.engine.table.stamps import DAY_US, SECOND_US, Stamps, parse_stamps
from apps.telemetry.engine.table.zones import LocalClock

_EARLIEST_US, _LATEST_US = (np.datetime64(year, "us").astype(np.int64) for year in ("1971", "2200"))
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128
_SPREADSHEET_DAYS = (30_000, 60_000)  # 1982 to 2064
_SPREADSHEET_1970 = 25_569
_USUAL_MINUTES = (2, 5, 10, 15, 20, 30, 60, 120)
_USUAL_HZ = (2, 4, 5, 8, 10, 16, 20, 25, 30, 40, 50, 60, 100, 200, 250, 500, 1000)
_SECONDS_IN = {"ms": 0.001, "min": 60.0, "minutes": 60.0, "h": 3600.0, "hr": 3600.0, "hours": 3600.0}

UNREADABLE, SKIPPED_HOUR = 1, 2


@dataclass(frozen=True)
class Times:
    micros: NDArray[np.int64]  # UTC, since 1970
    fault: NDArray[np.int8]  # 0, UNREADABLE or SKIPPED_HOUR


class TimeReader:
    """Reads one pass through the file, in order. With `may_elapse`, plain seconds would serve as well as dates."""

    def __init__(self, file: TableFile, columns: TimeColumns, may_elapse: bool = False) -> None:
        self._may_elapse, self._doubtful = may_elapse, False
        self._file, self.columns = file, columns
        main = columns.main
        self._words = re.findall(r"[a-z]+", f"{main.name} {main.unit}".lower())
        self._offset_us = _named_offset_us(" ".join(f"{part.name} {part.unit}" for part in columns.parts))
        self.timezone = file.choices.timezone
        self.clock = LocalClock(self.timezone)
        self.used_timezone = False
        self._unit_us = 0.0
        self._form = (
            self._numeric_form() if main.kind == Kind.NUMBER else "clock" if main.kind == Kind.CLOCK else "text"
        )

    @property
    def dated(self) -> bool:
        """False for elapsed time and times of day, which belong to no date."""
        return self._form not in ("elapsed", "clock")

    def _numeric_form(self) -> str:
        if self.columns.month_and_day:
            return "text"
        sample = self.columns.main.sample
        values = pl.Series(sample).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().drop_nans()
        typical = float(np.median(values.to_numpy())) if len(values) else 0.0
        compact = sum(bool(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?", cell)) for cell in sample)
        if compact > len(sample) / 2 and (typical > 1e13 or self.columns.clock or "date" in self._words):
            return "compact"
        for unit_us in (1e6, 1e3, 1, 1e-3):
            if _EPOCH_SECONDS[0] < typical * unit_us / SECOND_US < _EPOCH_SECONDS[1]:
                self._unit_us = unit_us
                return "epoch"
        in_seconds = {"s", "sec", "secs", "seconds", "elapsed", *_SECONDS_IN}.intersection(self._words)
        # Fractions of a day need many decimals. So do computed seconds, which take larger steps.
        if in_seconds or not _SPREADSHEET_DAYS[0] < typical < _SPREADSHEET_DAYS[1]:
            return "elapsed"
        if {"date", "datetime", "datum"}.intersection(self._words):
            return "days"
        if not any(re.search(r"[.,]\d{5}", cell) for cell in sample):
            return "elapsed"
        like_days = _steps_like_days(values.to_numpy(), self._may_elapse)
        self._doubtful = like_days is None and self._may_elapse
        return "elapsed" if like_days is False else "days"

    def text(self, block: pl.DataFrame) -> pl.Series:
        keys = [part.key for part in self.columns.written]
        return block.select(pl.concat_str(keys, separator=" ", ignore_nulls=True)).to_series()

    def seconds(self, block: pl.DataFrame) -> NDArray[np.float64]:
        """For a column that is not `dated`. NaN where unreadable."""
        if self._form == "clock":
            stamps = parse_stamps(block[self.columns.main.key], str, dated=False)
            return np.where(stamps.valid, stamps.micros / SECOND_US, np.nan)
        unit_s = next((_SECONDS_IN[word] for word in self._words if word in _SECONDS_IN), 1.0)
        return self._file.numbers(block, self.columns.main) * unit_s

    def instants(self, block: pl.DataFrame, sensors: NDArray[np.int64]) -> Times:
        stamps = self._stamps(block)
        valid = stamps.valid & (stamps.micros >= _EARLIEST_US) & (stamps.micros < _LATEST_US)
        micros, fault = stamps.micros, np.where(valid, 0, UNREADABLE).astype(np.int8)
        if self.columns.milliseconds:
            extra = self._file.numbers(block, self.columns.milliseconds)
            usable = (extra >= 0) & (extra < 1000) & (micros % SECOND_US == 0)
            micros = micros + np.where(usable, extra * 1000, 0).astype(np.int64)
        local = valid & ~stamps.zoned
        if self._offset_us is not None:
            micros[local] -= self._offset_us
        elif local.any():
            self.used_timezone = True
            micros[local], exists = self.clock.to_utc(micros[local], sensors[local])
            fault[local] = np.where(exists, 0, SKIPPED_HOUR)
        return Times(micros, fault)

    @cached_property
    def _joined(self) -> list[pl.Expr]:
        """Writes out a date or a time of day that the file gives as numbers."""
        columns, clock = self.columns, self.columns.clock
        joined: list[pl.Expr] = []
        if columns.month_and_day:
            joined.append(clocks.joined_date(columns.main, *columns.month_and_day).alias(columns.main.key))
        if clock and clock.kind == Kind.NUMBER:
            if names.slug(names.split_unit(clock.name)[0]) in names.HOUR:
                joined.append(clocks.joined_clock(clock, columns.finer).alias(clock.key))
            else:
                joined.append(clocks.numeric_clock(self._file.source, clock, self._file.blocks()).alias(clock.key))
        return joined

    def _stamps(self, block: pl.DataFrame) -> Stamps:
        if self._doubtful:
            doubt = f"column {self.columns.main.name} may hold seconds or a spreadsheet's day numbers"
            raise InputError(f"{self._file.source}: {doubt}: head it time_s or date")
        block = block.with_columns(self._joined)
        if suffix := self.columns.suffix:
            key = (self.columns.clock or self.columns.main).key
            block = block.with_columns(pl.concat_str(key, suffix.key, separator=" ", ignore_nulls=True))
        cells = block[self.columns.main.key]
        if self._form in ("epoch", "days"):
            stamps = self._counted(block)
        else:
            if self._form == "compact":
                cells = cells.str.replace(r"^(\d{8})$", "${1}000000").str.replace(r"^(\d{8})(\d{6})$", "${1}T$2")
            stamps = parse_stamps(cells, lambda: self._file.date_order)
        if self.columns.clock is None:
            return stamps
        clock = parse_stamps(block[self.columns.clock.key].str.replace(DAY_ZERO, ""), str, dated=False)
        return Stamps(stamps.micros + clock.micros, stamps.valid & clock.valid, clock.zoned)

    def _counted(self, block: pl.DataFrame) -> Stamps:
        values = self._file.numbers(block, self.columns.main)
        if self._form == "days":
            # A spreadsheet keeps milliseconds; the digits beyond them are rounding.
            micros = np.round((values - _SPREADSHEET_1970) * (DAY_US / 1000)) * 1000
        else:
            micros = np.round(values * self._unit_us)
        # Excel shows a long number as 1.77E+12 and saves just that, which is months out.
        rounded = block[self.columns.main.key].str.contains(r"^\d[.,]?\d{0,5}[eE]").fill_null(False).to_numpy()
        valid = (micros > 0) & (micros < _LATEST_US) & (rounded.mean() < 0.9 or block.height < 3)
        return Stamps(np.where(valid, micros, 0).astype(np.int64), valid, np.full(len(values), self._form == "epoch"))

    def reason(self, fault: int) -> str:
        if fault == SKIPPED_HOUR:
            return f"no such time in {self.timezone}: the clocks went forward"
        return "not a readable date and time"


def _steps_like_days(values: NDArray[np.float64], may_elapse: bool) -> bool | None:
    """Whether the steps are a clock's if these are days, or a logger's if they are seconds. None if neither."""
    steps = np.abs(np.diff(values))
    step = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    if step > 0.51:
        return abs(step - 1) < 1e-9 and not (may_elapse and _on_grid(values, 1e-4, 1e-9))
    if _on_grid(values, 1e-4, 1e-9):  # the further decimals are only padding
        return not may_elapse
    minutes = step * 1440
    if minutes < 1.2 or _on_grid(values * 86_400, 60, 0.5) or _on_grid(values * 86_400, 1, 0.005):
        return True
    if np.isclose(minutes, _USUAL_MINUTES, rtol=0.01).any():
        return True
    return False if np.isclose(1 / step, _USUAL_HZ, rtol=0.03).any() else None


def _on_grid(values: NDArray[np.float64], spacing: float, tolerance: float) -> bool:
    return bool(np.abs(values - np.round(values / spacing) * spacing).max() <= tolerance)


def _named_offset_us(heading: str) -> int | None:
    """From a heading such as 'Time (UTC)' or 'Date Time, GMT-05:00'."""
    match = re.search(r"(?:utc|gmt)(?![ _]?offset)(?:\s*([-+−])\s*(\d\d?):?(\d\d)?)?", heading.lower())
    if not match:
        return None
    minutes = int(match[2] or 0) * 60 + int(match[3] or 0)
    return (minutes if match[1] == "+" else -minutes) * 60 * SECOND_US


def iso_times(micros: pl.Series, timezone: str) -> pl.Series:
    """ISO 8601 with the zone's offset, and as many decimals as each time needs."""
    local = micros.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone)
    return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
