"""Tells titles, names and units from data, in the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, zip_longest

from apps.common.engine.errors import InputError
from apps.common.engine.messages import words
from apps.imports.engine.cells import DATA_KINDS, TIME_KINDS, Kind, kind_of
from apps.imports.engine.column_names import TIME, slug, split_unit
from apps.imports.engine.text import Rows
from apps.readings.engine.quality import code_of

MAX_COLUMNS = 2_000

END_OF_HEADER = "***End_of_Header***"  # LabVIEW's
_MOST_DETAIL_ROWS = 3
UNIT_CELL = re.compile(
    r"[(\[].*[)\]]|[-%]|°.?|[mck]?m|m?[sv]|ma|[a-z]{1,2}/[a-z]{1,3}|tph|k[nw]|deg.?|bar|.*(yy|hh:).*", re.I
)


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    name: str
    named: bool
    unit: str
    kind: Kind
    sample: tuple[str, ...]  # its cells in the first rows of data

    @property
    def key(self) -> str:
        """Its name in a block."""
        return str(self.index)

    @property
    def title(self) -> str:
        """For a message."""
        return words("column {name}", name=self.name) if self.named else self.name

    @cached_property
    def filled(self) -> list[str]:
        """The sample without its blanks."""
        return list(filter(None, self.sample))

    @cached_property
    def codes(self) -> Counter[int | None]:
        """How often the sample spells each whole number. None counts its other filled cells."""
        counts = Counter[int | None]()
        for cell, count in Counter(self.filled).items():
            counts[code_of(cell)] += count
        return counts

    def headed(self, pattern: str) -> bool:
        """Whether the slug of its name, less any unit in brackets, is this pattern."""
        return bool(re.fullmatch(pattern, slug(split_unit(self.name)[0])))

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        """Whether most of the sample is this pattern."""
        return sum(bool(pattern.fullmatch(cell)) for cell in self.sample) > len(self.sample) / 2


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    first_line: int  # of the data
    above: list[list[str]]  # the rows before that line

    @property
    def start(self) -> str:
        """When the recording began, as a logger's title says it. Another date up there may be that of the export."""
        labelled = [row for row in self.above if re.search(r"start|begin|trigger", row[0], re.IGNORECASE)]
        if any(row[0] == END_OF_HEADER for row in self.above):
            labelled = [[*self._detail("Date")[:1], *self._detail("Time")[:1]]]  # English
        for row in labelled:
            cells = [re.sub(r"^\D*?: +|(?<=\.\d{6})\d+$", "", cell) for cell in row]
            for text in (*cells, *map(" ".join, pairwise(cells))):
                if kind_of(text) == Kind.STAMP:
                    return text
        return ""

    @property
    def interval(self) -> str:
        """The seconds between rows, as LabVIEW's title says it, if all channels have the same."""
        steps = set(self._detail("Delta_X")) - {""}
        return steps.pop() if len(steps) == 1 else ""

    def _detail(self, label: str) -> list[str]:
        return next((row[1:] for row in reversed(self.above) if row[0] == label), [])


@dataclass(frozen=True)
class _HeadRow:
    line: int
    cells: list[str]  # up to the last that is filled
    kinds: list[Kind]
    ends_in_separator: bool

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


_NO_ROW = _HeadRow(0, [], [], False)


def find_header(source: str, head: Rows) -> Header:
    """The columns, with a sample of each, and the line on which data starts."""
    every = _filled_rows(source, head)
    # LabVIEW's details look like data. Its names follow the last of them.
    names_at = next((at for at, row in enumerate(every) if row.cells[0] == "X_Value"), 0)
    columns, first_line = _find_columns(source, every[names_at:])
    return Header(columns, first_line, [row.cells for row in every if row.line < first_line])


def _find_columns(source: str, rows: list[_HeadRow]) -> tuple[list[Column], int]:
    usual = _usual_kinds([row for row in rows if any(kind in DATA_KINDS for kind in row.kinds)])
    start = _sure_start(rows, usual)
    if start is None:
        raise InputError(words("{source}: no rows of data: expected a table with times and numbers", source=source))
    usual_width = Counter(len(row.cells) for row in rows[start:]).most_common(1)[0][0]
    header_at = _header_at(rows[:start], usual[:usual_width])
    if header_at is None:
        while start and len(rows[start - 1].cells) > 1 and any(_agreeing(rows[start - 1], usual)):
            start -= 1
        data = rows[start:]
        return _columns(max(usual_width, len(data[0].cells)), _NO_ROW, _NO_ROW, data), data[0].line

    header = rows[header_at]
    if len(header.cells) > 3 and len(set(header.cells[::2])) == 1 and rows[start].line > rows[start - 1].line + 1:
        # TwinCAT: each pen's details stand above it, with their labels over its time. One label gives that time's unit.
        label = next(
            (row.cells[0] for row in rows[:start] if TIME.search(row.cells[0]) and "[" in row.cells[0]), "time"
        )
        header = replace(header, cells=[cell if at % 2 else label for at, cell in enumerate(header.cells)])
        return _columns(len(header.cells), header, _NO_ROW, rows[start:]), rows[start].line

    # Rows with a bad time or no number, just below the names, are faulty data and must not vanish as a title would.
    start = next((at for at in range(header_at + 1, start) if _is_faulty_data(rows[at], usual)), start)
    data, units = rows[start:], rows[header_at + 1] if header_at + 1 < start else _NO_ROW
    return _columns(len(header.cells) + _lacks_last_name(header, data, usual), header, units, data), data[0].line


def _filled_rows(source: str, head: Rows) -> list[_HeadRow]:
    rows = []
    for line, raw in zip(head.lines, head.cells, strict=True):
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise InputError(words("{source}: more than {most:,} columns", source=source, most=MAX_COLUMNS))
        if cells and not re.match(r"sep=|```", cells[0], re.IGNORECASE):
            rows.append(_HeadRow(line, cells, list(map(kind_of, cells)), len(raw) > len(cells)))
    return rows


def _columns(width: int, header: _HeadRow, units: _HeadRow, data: list[_HeadRow]) -> list[Column]:
    kinds = _usual_kinds(data)
    # Totals, repeated names and WinCC's own marks say nothing of what the columns hold.
    evidence = 0 if any(kind in TIME_KINDS for kind in kinds) else 1
    data = [row for row in data if _agreeing(row, kinds)[evidence] and not row.cells[0].startswith("$RT_")] or data
    columns = []
    for index in range(width):
        name = " ".join(header.cell(index).lstrip("#;" if index == 0 else "").split())[:200]
        unit = units.cell(index).strip("()[]-") or split_unit(name)[1]
        sample = tuple(row.cell(index) for row in data)
        kind = kinds[index] if index < len(kinds) else Kind.BLANK
        columns.append(Column(index, name or f"column {index + 1}", bool(name), unit[:40], kind, sample))  # English
    return columns


def _usual_kinds(rows: list[_HeadRow]) -> list[Kind]:
    usual = []
    for kinds in zip_longest(*(row.kinds for row in rows), fillvalue=Kind.BLANK):
        counts = Counter(kind for kind in kinds if kind != Kind.BLANK)
        counts[Kind.NUMBER] += counts.pop(Kind.NO_VALUE, 0)
        if counts[Kind.STAMP]:  # a spreadsheet leaves out the time at midnight
            counts[Kind.STAMP] += counts.pop(Kind.DATE, 0)
        # In a tie data wins, since the names are among the rows counted.
        kind = max(counts, key=lambda kind: (counts[kind], kind != Kind.TEXT))
        usual.append(kind if counts[kind] else Kind.BLANK)
    return usual


def _agreeing(row: _HeadRow, usual: list[Kind]) -> tuple[int, int]:
    """How many times and how many numbers stand where they usually do."""
    pairs = list(zip(row.kinds, usual, strict=False))
    return (
        sum(kind in TIME_KINDS and expected in TIME_KINDS for kind, expected in pairs),
        sum(kind == expected == Kind.NUMBER for kind, expected in pairs),
    )


def _sure_start(rows: list[_HeadRow], usual: list[Kind]) -> int | None:
    start = _first_like_data(rows, usual, 0)
    time_index = next((index for index, kind in enumerate(usual) if kind in TIME_KINDS), None)
    if start is None or time_index is None:
        return start
    # Details of the export, such as its start and its number of rows, can look like data until the names come.
    named_at = next((at for at, row in enumerate(rows) if TIME.search(row.cell(time_index))), 0)
    if 0 < named_at - start <= _MOST_DETAIL_ROWS:
        return _first_like_data(rows, usual, named_at + 1) or start
    return start


def _first_like_data(rows: list[_HeadRow], usual: list[Kind], first: int) -> int | None:
    timed = any(kind in TIME_KINDS for kind in usual)
    numbered = list(enumerate(rows))[first:]
    for at, row in numbered:
        times, numbers = _agreeing(row, usual)
        word_for_number = (Kind.TEXT, Kind.NUMBER) in zip(row.kinds, usual, strict=False)
        if numbers and (times if timed else not word_for_number):
            return at
    # Times beside nothing but words are still rows, and each will be rejected by name.
    return next((at for at, row in numbered if len(row.cells) > 1 and any(_agreeing(row, usual))), None)


def _header_at(above_data: list[_HeadRow], usual: list[Kind]) -> int | None:
    needed = [index for index, kind in enumerate(usual) if kind != Kind.BLANK]
    candidates = [at for at, row in enumerate(above_data) if _could_name(row, needed)]
    # A line such as "Data" ends a logger's table of settings.
    section = max((at for at in range(max(candidates, default=0)) if len(above_data[at].cells) == 1), default=0)
    return max(
        (at for at in candidates if at >= section), key=lambda at: (*_merit_as_names(above_data[at]), at), default=None
    )


def _could_name(row: _HeadRow, needed: list[int]) -> bool:
    if any(kind in TIME_KINDS for kind in row.kinds):
        return False
    covered = sum(bool(row.cell(index)) for index in needed)
    wordy = row.kinds.count(Kind.TEXT) > row.kinds.count(Kind.NUMBER) or any(map(TIME.search, row.cells))
    # A header narrower than the data is still taken, so that the surplus cells are refused and not misnamed.
    several = sum(map(bool, row.cells)) > 1
    return wordy and (covered > len(needed) / 2 or several or (not row.cells[0] and covered > 0))


def _merit_as_names(row: _HeadRow) -> tuple[int, bool]:
    """How many different names the row has, and whether one is a time's."""
    distinct = {cell for cell in row.cells if cell and not UNIT_CELL.fullmatch(cell)}
    return len(distinct), any(TIME.search(cell) and not cell.endswith(":") for cell in distinct)


def _is_faulty_data(row: _HeadRow, usual: list[Kind]) -> bool:
    times, numbers = _agreeing(row, usual)
    no_values = all(kind == Kind.NO_VALUE and cell.strip("-") for kind, cell in zip(row.kinds, row.cells, strict=True))
    has_units = any(UNIT_CELL.fullmatch(cell) for cell in row.cells if cell != "-")
    return bool(times or no_values or (numbers and not has_units))


def _lacks_last_name(header: _HeadRow, data: list[_HeadRow], usual: list[Kind]) -> bool:
    """A name may be missing over the last column, but whole numbers beyond the names are split decimal commas."""
    beyond = usual[len(header.cells) :]
    if not header.ends_in_separator or beyond[:1] != [Kind.NUMBER]:
        return False
    return any(re.fullmatch(r"-?\d+[.,]\d+", cell) for row in data for cell in row.cells)
