"""Written dates and times, a whole column at once.

Cells that differ only in their digits have their fields in the same places. So the grammar runs once for each such
shape, and the fields are then cut out of all cells together.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from apps.telemetry.engine.table.choices import DATE_ORDERS, Question
from apps.telemetry.engine.table.spelling import LONGEST_TIME, MONTHS, ZONE_HOURS, match_time

SECOND_US = 1_000_000
DAY_US = 86_400 * SECOND_US
_DIGIT_FIELDS = (
    *("year", "month", "day", "first", "middle"),
    *("hour", "minute", "second", "fraction", "offset_hour", "offset_minute"),
)
_WORD_FIELDS = ("read", "dated", "short_year", "mark", "half", "zoned", "zone_hours", "sign")

Fields = dict[str, NDArray[np.int64]]


@dataclass(frozen=True)
class Stamps:
    micros: NDArray[np.int64]  # since 1970: UTC where `zoned`, else on the local clock
    valid: NDArray[np.bool_]
    zoned: NDArray[np.bool_]


def _cut_fields(cells: pl.Series) -> Fields:
    fields = {name: np.zeros(len(cells), np.int64) for name in (*_DIGIT_FIELDS, *_WORD_FIELDS)}
    frame = cells.fill_null("").str.slice(0, LONGEST_TIME + 1).to_frame("cell").with_row_index("row")
    shapes = pl.col("cell").str.replace_many(list("123456789"), ["0"] * 9).alias("shape")
    for shape, group_rows, group_cells in _groups(frame.group_by(shapes).agg("row", "cell")):
        if not (match := match_time(shape)):
            continue
        rows, found = group_rows.to_numpy(), {name: text for name, text in match.groupdict().items() if text}
        text = group_cells.str.join("").item().encode("ascii", "replace")
        digits = np.frombuffer(text, np.uint8).reshape(len(rows), len(shape))
        for name in found.keys() & _DIGIT_FIELDS:
            start, end = match.span(name)
            places = 6 if name == "fraction" else end - start
            fields[name][rows] = sum(
                (digits[:, at].astype(np.int64) - ord("0")) * 10 ** (places - 1 - (at - start))
                for at in range(start, min(end, start + places))
            )
        words = {
            "read": 1,
            "dated": "year" in found,
            "short_year": len(found.get("year", "")) == 2,
            "mark": ord(found.get("mark", "\0")),
            "half": {"a": 1, "p": 2}.get(found.get("half", "").lower(), 0),
            "zoned": "zone" in found or "sign" in found,
            "zone_hours": 0 if "sign" in found else ZONE_HOURS.get(found.get("zone", "").lower(), 0),
            "sign": 1 if found.get("sign") == "+" else -1,
            "month": MONTHS.get(found.get("month_name", "").lower(), 0),
        }
        for name, value in words.items():
            if value:
                fields[name][rows] = value
    return fields


def _groups(grouped: pl.DataFrame) -> Iterable[tuple[str, pl.Series, pl.Series]]:
    return zip(grouped["shape"], grouped["row"], grouped["cell"], strict=True)


def _days(fields: Fields, order: str) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Days since 1970, and whether the calendar has that date."""
    year, month, day = fields["year"], fields["month"], fields["day"]
    unordered, first, middle = fields["mark"] > 0, fields["first"], fields["middle"]
    if unordered.any():
        as_ordered = {"dmy": (year, middle, first), "mdy": (year, first, middle), "ymd": (first, middle, year)}[order]
        year, month, day = (np.where(unordered, *pair) for pair in zip(as_ordered, (year, month, day), strict=True))
    year = np.where(fields["short_year"], year + np.where(year < 70, 2000, 1900), year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = (edge.astype("datetime64[D]").astype(np.int64) for edge in (months, months + 1))
    return start + day - 1, (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)


def parse_stamps(cells: pl.Series, date_order: Callable[[], str], dated: bool = True) -> Stamps:
    """With `dated` false the cells are times of day. `date_order` is asked only if some cell needs it."""
    fields = _cut_fields(cells)
    hour, minute, second, half = fields["hour"], fields["minute"], fields["second"], fields["half"]
    valid = (fields["read"] > 0) & (fields["dated"] == dated) & (minute < 60) & (second < 60)
    valid &= np.where(half, hour <= 12, (hour < 24) | ((hour == 24) & (minute == 0) & (second == 0)))
    valid &= (fields["offset_hour"] <= 14) & (fields["offset_minute"] < 60)
    hour = np.where(half, hour % 12 + 12 * (half - 1), hour) - fields["zone_hours"]
    minutes = hour * 60 + minute - fields["sign"] * (fields["offset_hour"] * 60 + fields["offset_minute"])
    micros = (minutes * 60 + second) * SECOND_US + fields["fraction"]
    if dated:
        days, real = _days(fields, date_order() if fields["mark"].any() else "")
        micros, valid = micros + days * DAY_US, valid & real
    return Stamps(micros, valid, fields["zoned"] > 0)


def settle_date_order(source: str, blocks: Iterable[tuple[pl.Series, pl.Series]]) -> str:
    """Read blocks of (lines, cells) until a date such as 25/03/2026 fits only one order."""
    example, marks, short_years, firsts = "", set(), set(), set()
    fitting: list[str] = []
    for lines, cells in blocks:
        fields = _cut_fields(cells)
        unordered = fields["mark"] > 0
        marks |= set(map(chr, np.unique(fields["mark"][unordered])))
        short_years |= set(np.unique(fields["year"][unordered & (fields["short_year"] > 0)]))
        firsts |= set(np.unique(fields["first"][unordered]))
        (by_day, day_fits), (by_month, month_fits) = _days(fields, "dmy"), _days(fields, "mdy")
        differing = np.flatnonzero(unordered & (by_day != by_month) & (day_fits | month_fits))
        if len(differing) and not example:
            example = f"line {lines[int(differing[0])]}: the date in {cells[int(differing[0])]!r}"
        only = {"dmy": day_fits & ~month_fits, "mdy": month_fits & ~day_fits}
        fitting = sorted({*fitting, *(order for order, rows in only.items() if rows.any())})
        if len(fitting) > 1:
            # A file opened under the wrong locale has some dates turned round. A lone slip is just a bad row.
            counts = {order: int(rows.sum()) for order, rows in only.items()}
            if min(counts.values()) * 20 < max(counts.values()):
                return max(counts, key=lambda order: counts[order])
            answers = {order: DATE_ORDERS[order] for order in fitting}
            raise Question(source, "some dates are day first and others month first", "date_order", answers)
        if fitting and (not short_years or len(firsts) > 2):
            break
    # Dotted dates are day first wherever they are written.
    orders = fitting or (["dmy"] if marks == {"."} or not example else ["dmy", "mdy"])
    if (
        short_years
        and len(firsts) <= 2
        and max(short_years) <= 31
        and (marks == {"-"} or len(short_years) > len(firsts))
    ):
        orders.append("ymd")
    if len(orders) == 1:
        return orders[0]
    answers = {order: DATE_ORDERS[order] for order in orders}
    raise Question(source, f"{example or 'each date'} can be read in more than one way", "date_order", answers)
