"""An opened table: its layout, its rows in blocks, and the answers that only the whole file can give."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from apps.telemetry.engine.table import numbers, quality
from apps.telemetry.engine.table.cells import HEAD_ROWS, open_cells
from apps.telemetry.engine.table.choices import DECIMAL_MARKS, Choices, Question
from apps.telemetry.engine.table.header import Column, find_columns
from apps.telemetry.engine.table.layout import ValueColumn, find_layout
from apps.telemetry.engine.table.spelling import Kind
from apps.telemetry.engine.table.stamps import settle_date_order

BLOCK_CELLS = 200_000
_OVERFULL, _CUT_SHORT = 1, 2
ROW_FAULTS = {
    _OVERFULL: "more cells than the table has columns (unquoted decimal commas?)",
    _CUT_SHORT: "the file ends in the middle of this row",
}
_FOOTER = (
    r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|average|avg|mean|median|min(imum)?|max(imum)?|count|std\.? ?dev"
    r"|end of .*)\s*(:.*)?$|^```|^# "
)


class TableFile:
    def __init__(self, path: Path, choices: Choices, source: str | None = None) -> None:
        self.source = source or str(path)
        self.choices = choices
        self.cells = open_cells(path, self.source, choices.sheet)
        columns, self._first_line = find_columns(self.source, next(self.cells.rows(HEAD_ROWS), ((), [])))
        self.layout = find_layout(columns)
        self._marks: dict[int, str] = {}
        self._good_tests: dict[int, Callable[[str], bool]] = {}

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Rows of data: `line`, `fault` (0 or a key of ROW_FAULTS), and each column's text or null under its key."""
        columns = self.layout.columns
        width = len(columns)
        for lines, rows in self.cells.rows(max(HEAD_ROWS, BLOCK_CELLS // width)):
            fault, widths = np.zeros(len(rows), np.int8), np.fromiter(map(len, rows), int, len(rows))
            if lines[-1] == self.cells.unended_line and widths[-1] < width <= widths[-5:-1].min(initial=width):
                fault[-1] = _CUT_SHORT
            for at in np.flatnonzero(widths != width).tolist():
                if "".join(rows[at][width:]).strip():
                    fault[at] = _OVERFULL
                rows[at] = (rows[at] + [""] * width)[:width]
            cells = [pl.Series(str(at), [row[at] for row in rows], pl.String) for at in range(width)]
            block = (
                pl.DataFrame(cells)
                .select(pl.all().str.strip_chars().replace("", None))
                .with_columns(line=np.asarray(lines), fault=fault)
                .filter(pl.col("line") >= self._first_line, self._is_data)
            )
            if block.height:
                yield block

    @cached_property
    def _is_data(self) -> pl.Expr:
        """Leaves out blank rows, totals, comments, WinCC's own marks and the names repeated where files were joined."""
        layout = self.layout
        opening = pl.coalesce(column.key for column in layout.columns)
        key = layout.times[0].main if layout.times else layout.columns[0]
        aside = opening.str.contains(_FOOTER) | (pl.col(key.key) == key.name).fill_null(False)
        if key.kind != Kind.TEXT and (layout.label or layout.columns[0].kind == Kind.TEXT):
            aside &= ~pl.col(key.key).str.contains(r"^[0-9]").fill_null(False)  # a sensor may be called Total
        if layout.label:
            aside |= pl.col(layout.label.key).str.starts_with("$RT_").fill_null(False)
        return opening.is_not_null() & ~aside

    def numbers(self, block: pl.DataFrame, column: Column) -> NDArray[np.float64]:
        return numbers.parse_numbers(block[column.key], cache(lambda: self._decimal_mark(block, column)))

    def good(self, block: pl.DataFrame, value: ValueColumn) -> NDArray[np.bool_]:
        """Rows that the value's quality column does not fault."""
        flag = value.quality
        if flag is None:
            return np.ones(block.height, bool)
        if flag.index not in self._good_tests:
            seen = (set(each[flag.key].drop_nulls().unique()) for each in self.blocks())
            self._good_tests[flag.index] = quality.good_test(self.source, flag, seen, self.choices.good_quality)
        good = list(filter(self._good_tests[flag.index], block[flag.key].drop_nulls().unique()))
        return block[flag.key].is_in(good).fill_null(True).to_numpy()

    @cached_property
    def date_order(self) -> str:
        keys = [time.main.key for time in self.layout.times]
        blocks = ((block["line"], block[key]) for block in self.blocks() for key in keys)
        return self.choices.date_order or settle_date_order(self.source, blocks)

    def _decimal_mark(self, block: pl.DataFrame, column: Column) -> str:
        if column.index not in self._marks:
            self._marks[column.index] = self.choices.decimal or self._settle_decimal_mark(block, column)
        return self._marks[column.index]

    def _settle_decimal_mark(self, block: pl.DataFrame, column: Column) -> str:
        cells = block[column.key]
        shown = numbers.marks_shown([cells]) or self._marks_in_file
        if len(shown) == 1:
            return next(iter(shown))
        at = numbers.first_doubtful(cells) or 0
        mark, separator = "," if "," in cells[at] else ".", self.cells.separator
        if mark == "." and separator == ",":
            return mark
        if not shown and not numbers.has_bare_hundreds(cells) and (mark == "." or separator == ";"):
            return mark
        doubt = f"line {block['line'][at]}: {cells[at]!r} in {column.name} may have decimals or thousands"
        raise Question(self.source, doubt, "decimal", DECIMAL_MARKS)

    @cached_property
    def _marks_in_file(self) -> set[str]:
        keys = [column.key for column in self.layout.columns if column.kind in (Kind.NUMBER, Kind.BLANK)]
        shown = (numbers.marks_shown(block[key] for key in keys) for block in self.blocks() if keys)
        return next(filter(None, shown), set())
