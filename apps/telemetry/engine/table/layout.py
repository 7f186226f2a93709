"""Which columns hold times, sensor names, values and quality."""

import re
from dataclasses import dataclass
from itertools import pairwise

from apps.telemetry.engine.table import names, quality
from apps.telemetry.engine.table.header import Column
from apps.telemetry.engine.table.spelling import DAY_ZERO, ZONE_HOURS, Kind

_SUFFIX = re.compile(rf"([ap]m|[-+]\d\d:\d\d|{'|'.join(ZONE_HOURS)})", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T_](0?0:00(:00([.,]0+)?)?|12:00(:00([.,]0+)?)?\s?AM)$", re.IGNORECASE)
_EPOCH = re.compile(r"[12]\d{9}(\d{3}){0,3}([.,]\d+)?")


@dataclass(frozen=True)
class TimeColumns:
    main: Column
    clock: Column | None = None  # where `main` holds only the date
    milliseconds: Column | None = None
    suffix: Column | None = None  # AM and PM, or the offset
    month_and_day: tuple[Column, ...] = ()  # where `main` holds only the year
    finer: tuple[Column, ...] = ()  # the minute and the second, where `clock` holds only the hour

    @property
    def written(self) -> list[Column]:
        """The date and the time of day, from the largest part to the smallest."""
        return [part for part in (self.main, *self.month_and_day, self.clock, *self.finer) if part]

    @property
    def parts(self) -> list[Column]:
        return [part for part in (*self.written, self.milliseconds, self.suffix) if part]


@dataclass(frozen=True)
class ValueColumn:
    column: Column
    time: TimeColumns | None
    quality: Column | None


@dataclass(frozen=True)
class Layout:
    columns: list[Column]
    times: list[TimeColumns]  # trend exports give each pen a time column of its own
    label: Column | None  # names the sensor, in a long file
    values: list[ValueColumn]

    @property
    def unit(self) -> Column | None:
        """Gives each sensor's unit, in a long file."""
        return next((column for column in self.columns if names.slug(column.name) in names.UNIT), None)


def find_layout(columns: list[Column]) -> Layout:
    times = _find_times(columns)
    taken = {part.index for time in times for part in time.parts}
    if not columns[0].named and any(column.named for column in columns):
        taken.add(0)  # the row numbers that pandas and R write
    rest = [column for column in columns if column.index not in taken and column.kind in _VALUE_KINDS]
    label = _find_label(rest, times)
    rest = [column for column in rest if column is not label]
    flags = quality.find_quality(rest, long=label is not None)
    flag_indexes = {flag.index for flag in flags.values()}
    values = [column for column in rest if column.index not in flag_indexes]
    if label:
        named = [column for column in values if names.slug(names.split_unit(column.name)[0]) in names.VALUE]
        values = named[:1] or [column for column in values if column.kind == Kind.NUMBER]

    def time_of(column: Column) -> TimeColumns | None:
        return next((time for time in reversed(times) if time.main.index < column.index), times[0] if times else None)

    return Layout(columns, times, label, [ValueColumn(each, time_of(each), flags.get(each.index)) for each in values])


_VALUE_KINDS = (Kind.NUMBER, Kind.TEXT, Kind.BLANK)


def _find_times(columns: list[Column]) -> list[TimeColumns]:
    def of_kind(kind: Kind) -> list[Column]:
        return [column for column in columns if column.kind == kind]

    stamps, dates, clocks = of_kind(Kind.STAMP), of_kind(Kind.DATE), of_kind(Kind.CLOCK)
    on_day_zero = [stamp for stamp in stamps if all(re.match(DAY_ZERO, cell) for cell in stamp.sample if cell)]
    if dates or len(on_day_zero) < len(stamps):
        stamps, clocks = [stamp for stamp in stamps if stamp not in on_day_zero], clocks + on_day_zero
    milliseconds = next((column for column in columns if names.slug(column.name) in names.MILLISECONDS), None)
    suffix = next((column for column in of_kind(Kind.TEXT) if _is_suffix(column)), None)
    numeric_clock, finer = _numeric_clock(columns)
    if dates and clocks and not stamps:
        if len(dates) == len(clocks) > 1 and _each_leads_values(dates, columns):
            return [TimeColumns(date, clock) for date, clock in zip(dates, clocks, strict=True)]
        return [TimeColumns(dates[0], clocks[0], milliseconds, suffix)]
    if len(stamps) > 1 and _each_leads_values(stamps, columns):
        return [TimeColumns(stamp) for stamp in stamps]
    if stamps:
        # Of a local time and its UTC twin, the second needs no time zone.
        best = max(stamps, key=lambda stamp: ("utc" in stamp.name.lower(), bool(names.TIME.search(stamp.name))))
        padded = all(map(_MIDNIGHT.search, filter(None, best.sample)))
        if padded and numeric_clock and not clocks:
            return [TimeColumns(best, numeric_clock, milliseconds, finer=finer)]
        clock = clocks[0] if clocks and padded else None
        zoned = "utc" in best.name.lower() or re.search(r":\d\d.*[-+Z]", best.sample[0])
        return [TimeColumns(best, clock, milliseconds, None if zoned else suffix)]
    numbers = [column for column in of_kind(Kind.NUMBER) if _counts_time(column)]
    if not any(map(_is_epoch, numbers)):
        clock = clocks[0] if clocks else numeric_clock
        finer = () if clocks else finer
        year, day = (_named(of_kind(Kind.NUMBER), slugs) for slugs in (names.YEAR, names.DAY))
        month = _named(columns, names.MONTH)
        if year and month and day and not dates:
            return [TimeColumns(year, clock, milliseconds, suffix, (month, day), finer)]
        days = dates or [column for column in numbers if names.slug(column.name) in ("date", "datum", "fecha")]
        if days and clock:
            return [TimeColumns(days[0], clock, milliseconds, suffix, finer=finer)]
    if numbers and clocks and not dates and not _is_epoch(numbers[0]):
        return [TimeColumns(numbers[0], clocks[0], milliseconds)]
    unreadable = [column for column in of_kind(Kind.TEXT) if names.TIME.search(column.name)]
    found = [*filter(_is_epoch, numbers), *dates, *numbers, *clocks, *unreadable]
    return [TimeColumns(found[0])] if found else []


def _named(columns: list[Column], slugs: set[str]) -> Column | None:
    return next((column for column in columns if names.slug(names.split_unit(column.name)[0]) in slugs), None)


def _numeric_clock(columns: list[Column]) -> tuple[Column | None, tuple[Column, ...]]:
    """A time of day in one column of numbers, or an hour with its minute and second."""
    numbers = [column for column in columns if column.kind == Kind.NUMBER]
    hour = _named(numbers, names.HOUR)
    finer: list[Column] = []
    # Only straight after the hour, and not before Max: Min is also a minimum.
    for column, slugs in zip(columns[hour.index + 1 :] if hour else [], (names.MINUTE, names.SECOND), strict=False):
        if not _named([column], slugs) or (names.slug(column.name) == "min" and _named(columns, {"max"})):
            break
        finer.append(column)
    if hour and not finer and (minute := _named(numbers, {"minute"})):
        finer = [minute, *filter(None, [_named(numbers, {"second"})])]
    if finer:
        return hour, tuple(finer)
    whole = (column for column in numbers if names.CLOCK.fullmatch(names.slug(names.split_unit(column.name)[0])))
    return next(whole, None) or _named(numbers, {"hour", "stunde"}), ()  # alone, HR and HH may be sensors


def _is_suffix(column: Column) -> bool:
    # The name counts too: a remark may be "wet", which is also a zone, and a shift may be "PM".
    fitting_name = not column.named or re.search(r"am.?pm|meridi|zone|offset|^tz", column.name, re.IGNORECASE)
    return bool(fitting_name) and all(map(_SUFFIX.fullmatch, column.sample))


def _each_leads_values(times: list[Column], columns: list[Column]) -> bool:
    edges = [*(time.index for time in times), len(columns)]
    return all(any(column.kind == Kind.NUMBER for column in columns[a:b]) for a, b in pairwise(edges))


def _is_epoch(column: Column) -> bool:
    return sum(bool(_EPOCH.fullmatch(cell)) for cell in column.sample) > len(column.sample) / 2


def _counts_time(column: Column) -> bool:
    if not column.named:
        return column.index == 0 or _is_epoch(column)
    return bool(names.TIME.search(column.name)) or (column.index == 0 and _is_epoch(column))


def _find_label(columns: list[Column], times: list[TimeColumns]) -> Column | None:
    if len(times) != 1:
        return None
    numbers = [column for column in columns if column.kind == Kind.NUMBER and not quality.is_quality(column)]
    valued = any(names.slug(column.name) in names.VALUE for column in columns)
    for column in columns:
        name, worded = names.slug(column.name), column.kind == Kind.TEXT
        if (name in names.SENSOR and (valued or worded)) or (name in names.MAYBE_SENSOR and valued):
            return column
    moments = list(zip(*(part.sample for part in times[0].written), strict=True))
    for column in columns:
        if column.kind != Kind.TEXT or quality.is_quality(column) or not numbers or not all(column.sample):
            continue
        if len(set(zip(moments, column.sample, strict=True))) > 1.2 * len(set(moments)):
            return column  # it tells apart rows of the same time
        takes_turns = sum(a != b for a, b in pairwise(column.sample)) > max(1, len(moments) / 3)
        nameless = not any(other.named for other in columns)
        if column.index < numbers[-1].index and (nameless or (len(numbers) == 1 and (valued or takes_turns))):
            return column
    return None
