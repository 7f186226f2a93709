"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def cell(value: Any) -> Any:
    """Text never starts a formula, a missing number is blank, and a time carries its offset."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    if isinstance(value, float) and not math.isfinite(value):
        return ""
    return value.isoformat() if isinstance(value, datetime) else value


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    remaining = iter(rows)
    batch: list[Sequence[Any]] = [header]
    while batch:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in batch)
        yield text.getvalue()
        batch = list(islice(remaining, 2000))
