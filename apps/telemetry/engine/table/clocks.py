"""Times of day that are written as bare numbers, and dates and times spread over several columns."""

from collections.abc import Iterable, Sequence

import polars as pl

from apps.common.engine.errors import InputError
from apps.telemetry.engine.table import names
from apps.telemetry.engine.table.header import Column

_HHMMSS = r"^([01]\d|2[0-4])([0-5]\d)([0-5]\d)([.,]\d+)?$"
_DAY_S = 86_400


def _whole(column: Column) -> pl.Expr:
    return pl.col(column.key).str.replace(r"[.,]0+$", "")


def _padded(cells: pl.Expr, digits: int) -> pl.Expr:
    return cells.str.extract(r"^(\d+)").str.zfill(digits) + cells.str.replace(r"^\d+", "")


def joined_date(year: Column, month: Column, day: Column) -> pl.Expr:
    return pl.concat_str(_whole(year).str.replace(r"^(\d\d)$", "20$1"), _whole(month), _whole(day), separator="-")


def joined_clock(hour: Column, finer: Sequence[Column]) -> pl.Expr:
    rest = [_padded(_whole(part), 2) for part in finer] or [pl.lit("00")]
    return pl.concat_str(_whole(hour), *rest, separator=":")


def numeric_clock(source: str, column: Column, blocks: Iterable[pl.DataFrame]) -> pl.Expr:
    """The column as h:mm:ss. Reads blocks until they show what its numbers are."""
    cells, heading = _whole(column), names.slug(column.name + column.unit)
    number = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    six = _padded(cells, 6)
    hhmmss = six.str.replace(_HHMMSS, "$1:$2:$3$4")
    if "hhmmss" in heading:
        return hhmmss
    hhmm = cells.str.zfill(4).str.replace(r"^(\d\d)(\d\d)$", "$1:$2")
    if "hhmm" in heading:
        return hhmm
    within_day, fine, four_wide, zero_led = True, False, True, False
    counted = bool(names.COUNTED.search(f"{column.name} {column.unit}"))
    for block in () if counted else blocks:
        seen = block.filter(number.is_not_null()).select(
            fits=six.str.contains(_HHMMSS).mean().fill_null(0) > 0.95,
            # Seconds since midnight are neither so large nor padded.
            shown=(six.str.contains(_HHMMSS) & ((number > _DAY_S) | cells.str.contains(r"^0\d{5}"))).any(),
            within_day=number.is_between(0, 1).all(),
            fine=cells.str.contains(r"[.,]\d{5}").any(),
            four_wide=cells.str.contains(r"^[0-2]\d[0-5]\d$").all(),
            zero_led=cells.str.starts_with("0").any(),
        )
        if seen["fits"][0] and seen["shown"][0]:
            return hhmmss
        within_day, fine = within_day and seen["within_day"][0], fine or seen["fine"][0]
        four_wide, zero_led = four_wide and seen["four_wide"][0], zero_led or seen["zero_led"][0]
    if four_wide and zero_led:
        return hhmm
    if within_day and fine:  # a spreadsheet's fraction of a day, good to the millisecond only with nine decimals
        exact = cells.str.contains(r"[.,]\d{9}")
        seconds = pl.when(exact).then((number * _DAY_S).round(3)).otherwise((number * _DAY_S).round())
        millis = (seconds * 1000).round().cast(pl.Int64)
        parts = [(millis // size % 60).cast(pl.String).str.zfill(2) for size in (3_600_000, 60_000, 1000)]
        return pl.concat_str(*parts, (millis % 1000).cast(pl.String).str.zfill(3), separator=":")
    example = next(filter(None, column.sample), "")
    raise InputError(
        f"{source}: column {column.name} has numbers like {example!r}, which do not show what time of day they mean: "
        "write them as 09:30:00, head the column hhmmss or hhmm, or rename it if it is a sensor"
    )
