"""A time column as instants: written out, counted from 1970, a spreadsheet's day numbers, or plain seconds."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from apps.telemetry.engine.table.file import TableFile
from apps.telemetry.engine.table.layout import TimeColumns
from apps.telemetry.engine.table.spelling import DAY_ZERO, Kind
from apps.telemetry.engine.table.stamps import DAY_US, SECOND_US, Stamps, parse_stamps
from apps.telemetry.engine.table.zones import LocalClock

_EARLIEST_US, _LATEST_US = (np.datetime64(year, "us").astype(np.int64) for year in ("1971", "2200"))
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128
_SPREADSHEET_DAYS = (30_000, 60_000)  # 1982 to 2064
_SPREADSHEET_1970 = 25_569
_SECONDS_IN = {"ms": 0.001, "min": 60.0, "minutes": 60.0, "h": 3600.0, "hr": 3600.0, "hours": 3600.0}

UNREADABLE, SKIPPED_HOUR = 1, 2


@dataclass(frozen=True)
class Times:
    micros: NDArray[np.int64]  # UTC, since 1970
    fault: NDArray[np.int8]  # 0, UNREADABLE or SKIPPED_HOUR


class TimeReader:
    """Reads one pass through the file, in order."""

    def __init__(self, file: TableFile, columns: TimeColumns) -> None:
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
        day_like = {"date", "datetime", "datum"}.intersection(self._words) or (
            any(re.search(r"[.,]\d{5}", cell) for cell in sample) and _steps_like_days(values.to_numpy())
        )
        if _SPREADSHEET_DAYS[0] < typical < _SPREADSHEET_DAYS[1] and day_like and not in_seconds:
            return "days"
        return "elapsed"

    def text(self, block: pl.DataFrame) -> pl.Series:
        main, clock = self.columns.main, self.columns.clock
        keys = [main.key, clock.key] if clock else [main.key]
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

    def _stamps(self, block: pl.DataFrame) -> Stamps:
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


def _steps_like_days(values: NDArray[np.float64]) -> bool:
    """Logged each shift or more often, or at one time of each day."""
    step = float(np.median(np.abs(np.diff(values)))) if len(values) > 1 else 0.0
    return step <= 0.5 or abs(step - 1) < 1e-9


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
