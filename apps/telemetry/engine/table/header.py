"""Tells titles, names and units from data, in the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass

from apps.common.engine.errors import InputError
from apps.telemetry.engine.table import names
from apps.telemetry.engine.table.cells import MAX_COLUMNS, Rows
from apps.telemetry.engine.table.spelling import TIME_KINDS, Kind, kind_of

_MOST_DETAIL_ROWS = 3
_UNIT = re.compile(r"[(\[].*[)\]]|-|%|°.?|[mck]?m|m?s|[a-z]{1,2}/[a-z]{1,3}|tph|k[nw]|deg|bar|.*(yy|hh:).*", re.I)


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    named: bool
    unit: str
    kind: Kind
    sample: tuple[str, ...]  # its cells in the first rows of data

    @property
    def key(self) -> str:
        return str(self.index)


def find_columns(source: str, head: Rows) -> tuple[list[Column], int]:
    """The columns, and the line on which data starts."""
    filled = [(line, _trimmed(row)) for line, row in zip(*head, strict=True) if "".join(row).strip()]
    filled = [(line, row) for line, row in filled if not re.match(r"sep=|```", row[0], re.IGNORECASE)]
    lines, rows = [line for line, _ in filled], [row for _, row in filled]
    if max(map(len, rows), default=0) > MAX_COLUMNS:
        raise InputError(f"{source}: more than {MAX_COLUMNS:,} columns")
    kinds = [[kind_of(cell) for cell in row] for row in rows]
    usual = _usual_kinds([row for row in kinds if any(kind in (Kind.NUMBER, *TIME_KINDS) for kind in row)])
    start = _first_sure_row(kinds, usual, 0)
    # Details of the export, such as its start and its number of rows, can look like data until the names come.
    timed = [index for index, kind in enumerate(usual) if kind in TIME_KINDS]
    named_at = next((at for at, row in enumerate(rows) if timed and names.TIME.search(_cell(row, timed[0]))), 0)
    if start is not None and 0 < named_at - start <= _MOST_DETAIL_ROWS:
        start = _first_sure_row(kinds, usual, named_at + 1) or start
    if start is None:
        raise InputError(f"{source}: no rows of data: expected a table with times and numbers")

    width = Counter(map(len, rows[start:])).most_common(1)[0][0]
    needed = [index for index, kind in enumerate(usual[:width]) if kind != Kind.BLANK]
    candidates = [at for at in range(start) if _could_name(rows[at], kinds[at], needed)]
    header_at = max(candidates, key=lambda at: (*_naming(rows[at]), at), default=None)
    header = [] if header_at is None else rows[header_at]
    # Rows with a bad time or no number, just below the names, are faulty data and must not vanish as a title would.
    below = range(start if header_at is None else header_at + 1, start)
    start = next((at for at in below if _is_faulty_data(rows[at], kinds[at], usual)), start)
    while header_at is None and start and any(_agreeing(kinds[start - 1], usual)) and len(rows[start - 1]) > 1:
        start -= 1
    units = rows[below[0]] if below and below[0] < start else []

    # A name may be missing over the last column, but whole numbers beyond the names are split decimal commas.
    width = len(header) if header else max(width, *map(len, rows[start : start + 1]))
    if header and header_at is not None and len(head[1][head[0].index(lines[header_at])]) > width:
        decimals = any(re.fullmatch(r"-?\d+[.,]\d+", cell) for row in rows[start:] for cell in row)
        width += decimals and Kind.NUMBER in usual[width : width + 1]
    usual = _usual_kinds(kinds[start:])
    columns = []
    for index in range(width):
        name = " ".join(_cell(header, index).lstrip("#;" if index == 0 else "").split())[:200]
        unit = _cell(units, index).strip("()[]-") or names.split_unit(name)[1]
        sample = tuple(_cell(row, index) for row in rows[start:])
        kind = usual[index] if index < len(usual) else Kind.BLANK
        columns.append(Column(index, name or f"column {index + 1}", bool(name), unit[:40], kind, sample))
    return columns, lines[start]


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while not cells[-1]:
        cells.pop()
    return cells


def _cell(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def _usual_kinds(rows: list[list[Kind]]) -> list[Kind]:
    usual = []
    for index in range(max(map(len, rows), default=0)):
        counts = Counter(row[index] for row in rows if index < len(row) and row[index] != Kind.BLANK)
        counts[Kind.NUMBER] += counts.pop(Kind.NO_VALUE, 0)
        if counts[Kind.STAMP]:  # a spreadsheet leaves out the time at midnight
            counts[Kind.STAMP] += counts.pop(Kind.DATE, 0)
        # In a tie data wins, since the names are among the rows counted.
        kind = max(counts, key=lambda kind: (counts[kind], kind != Kind.TEXT))
        usual.append(kind if counts[kind] else Kind.BLANK)
    return usual


def _agreeing(row: list[Kind], usual: list[Kind]) -> tuple[int, int]:
    """How many times and how many numbers stand where they usually do."""
    pairs = list(zip(row, usual, strict=False))
    return (
        sum(kind in TIME_KINDS and expected in TIME_KINDS for kind, expected in pairs),
        sum(kind == expected == Kind.NUMBER for kind, expected in pairs),
    )


def _first_sure_row(kinds: list[list[Kind]], usual: list[Kind], first: int) -> int | None:
    timed = any(kind in TIME_KINDS for kind in usual)
    rows = list(enumerate(kinds))[first:]
    for at, row in rows:
        times, numbers = _agreeing(row, usual)
        words = sum(kind == Kind.TEXT and expected == Kind.NUMBER for kind, expected in zip(row, usual, strict=False))
        if numbers and (times if timed else not words):
            return at
    # Times beside nothing but words are still rows, and each will be rejected by name.
    return next((at for at, row in rows if len(row) > 1 and any(_agreeing(row, usual))), None)


def _could_name(row: list[str], kinds: list[Kind], needed: list[int]) -> bool:
    if any(kind in TIME_KINDS for kind in kinds):
        return False
    covered = sum(bool(_cell(row, index)) for index in needed)
    wordy = kinds.count(Kind.TEXT) > kinds.count(Kind.NUMBER) or any(map(names.TIME.search, row))
    # A header narrower than the data is still taken, so that the surplus cells are refused and not misnamed.
    return wordy and (covered > len(needed) / 2 or sum(map(bool, row)) > 1 or (not row[0] and covered > 0))


def _naming(row: list[str]) -> tuple[int, bool]:
    distinct = {cell for cell in row if cell and not _UNIT.fullmatch(cell)}
    return len(distinct), any(names.TIME.search(cell) and not cell.endswith(":") for cell in distinct)


def _is_faulty_data(row: list[str], kinds: list[Kind], usual: list[Kind]) -> bool:
    times, numbers = _agreeing(kinds, usual)
    no_values = all(kind == Kind.NO_VALUE and cell.strip("-") for kind, cell in zip(kinds, row, strict=True))
    return bool(times or no_values or (numbers and not any(_UNIT.fullmatch(cell) for cell in row if cell != "-")))
