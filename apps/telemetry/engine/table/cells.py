"""A text file or a worksheet as numbered rows of text cells."""

import csv
import datetime
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Protocol, TextIO

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from apps.common.engine.errors import InputError
from apps.telemetry.engine.table.spelling import TIME_KINDS, Kind, kind_of

MAX_FILE_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 400_000_000  # unpacked: a sheet is held in memory whole
MAX_SHEET_CELLS = 12_000_000
MAX_COLUMNS = 2_000
MAX_LINE_CHARACTERS = 200_000
HEAD_ROWS = 500

_ONE_COLUMN = "\x1f"  # a separator that never occurs
_SEPARATORS = ("\t", ";", "|", ",", _ONE_COLUMN, " ")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Rows = tuple[Sequence[int], list[list[str]]]  # line numbers from 1, as an editor shows them, and the rows on them


class Cells(Protocol):
    separator: str
    progress: float  # of the pass in hand, 0 to 1
    unended_line: int  # the last line, once it has been read and only if it has no line end
    notes: list[str]

    def rows(self, at_once: int) -> Iterator[Rows]: ...


def open_cells(path: Path, source: str, sheet: str | None) -> Cells:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{source}: not a regular file")
        with path.open("rb") as file:
            start = file.read(256_000)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    if not start.strip():
        raise InputError(f"{source}: the file is empty")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{source}: larger than {MAX_FILE_BYTES // 10**9} GB; split it")
    return SheetCells(path, source, sheet) if start.startswith(_WORKBOOK_MAGIC) else TextCells(path, source, start)


class TextCells:
    unended_line = 0

    def __init__(self, path: Path, source: str, start: bytes) -> None:
        self._path, self._source = path, source
        self.progress = 0.0
        self.notes: list[str] = []
        whole_characters = re.findall(rb"(?s)^(?:(?:..)*[\0-\x7f]{2}|.*)", start)[0]
        decodings = charset_normalizer.from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=math.inf)
        text = max(decodings, key=lambda decoding: decoding.multi_byte_usage, default=None)
        if text is None or "\0" in str(text).rstrip("\0")[:1000]:
            raise InputError(f"{source}: not a table: save it as CSV in UTF-8, or as XLSX")
        self._encoding = text.encoding
        with self._open() as file:
            head = list(islice(self._lines(file), 100))
        declared = re.match(r'"?sep=(.)', head[0], re.IGNORECASE) if head else None
        self.separator = declared[1] if declared else max(_SEPARATORS, key=partial(_fitness, head))

    def _open(self) -> TextIO:
        return self._path.open(encoding=self._encoding, errors="replace")

    def _lines(self, file: TextIO) -> Iterator[str]:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{self._source}: line {number}: longer than {MAX_LINE_CHARACTERS:,} characters")
            if line[-1] != "\n":
                self.unended_line = number
            # A logger that loses power leaves null characters, which PostgreSQL cannot hold.
            yield line.lstrip("\ufeff\0").replace("\0", "\ufffd")

    def rows(self, at_once: int) -> Iterator[Rows]:
        size = self._path.stat().st_size
        with self._open() as file:
            reader = _reader(self._lines(file), self.separator)
            while True:
                first = reader.line_num + 1
                try:
                    rows = list(islice(reader, at_once))
                except csv.Error as error:
                    raise InputError(
                        f"{self._source}: before line {reader.line_num}: a quotation mark is never closed"
                    ) from error
                if not rows:
                    return
                self.progress = file.buffer.tell() / size
                lines = range(first, reader.line_num + 1)
                yield (lines if len(lines) == len(rows) else self._number_multiline(rows, first)), rows

    def _number_multiline(self, rows: list[list[str]], first: int) -> list[int]:
        lines = list(accumulate((1 + "".join(row).count("\n") for row in rows[:-1]), initial=first))
        for line, row in zip(lines, rows, strict=True):
            # A remark may span lines. A cell that has swallowed rows of data is a stray quotation mark.
            swallowed = [text.split(self.separator) for cell in row for text in cell.split("\n")[1:]]
            if any(len(cells) > 1 and sum(map(_holds_data, cells)) > 1 for cells in swallowed):
                raise InputError(f"{self._source}: line {line}: a quotation mark is never closed")
        return lines


def _reader(lines: Iterable[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _holds_data(cell: str) -> bool:
    return kind_of(cell) in (Kind.NUMBER, *TIME_KINDS)


def _fitness(head: list[str], separator: str) -> tuple[int, bool]:
    """The right separator leaves the most digits in numbers and times. A row of names as wide breaks a tie."""
    if separator == " " and sum(bool(re.search(r"[\t;|,]", line)) for line in head) > len(head) / 2:
        return -1, False  # the space inside a date and time is no separator
    try:
        rows = [row[:50] for row in _reader(head, separator) if row]
    except csv.Error:
        return -1, False
    data = [row for row in rows if any(map(_holds_data, row))]
    if not data:
        return 0, any(len(row) > 1 for row in rows)
    width = Counter(map(len, data)).most_common(1)[0][0]
    if width == 1 and separator != _ONE_COLUMN:
        return -1, False
    digits = sum(sum(map(str.isdigit, cell)) for row in data for cell in row if _holds_data(cell))
    return digits, any(len(row) == width and not any(map(_holds_data, row)) for row in rows)


class SheetCells:
    separator = ""
    unended_line = 0

    def __init__(self, path: Path, source: str, sheet: str | None) -> None:
        self.progress = 0.0
        try:
            _refuse_oversized(path, source)
            with path.open("rb") as file:
                workbook = CalamineWorkbook.from_filelike(file)
            names = [
                found.name
                for found in workbook.sheets_metadata
                if found.typ == SheetTypeEnum.WorkSheet and found.visible == SheetVisibleEnum.Visible
            ]
            if not names or (sheet and sheet not in names):
                raise InputError(f"{source}: no sheet named {sheet!r}; it has {', '.join(names) or 'none'}")
            for name in [sheet] if sheet else names:
                self._sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                _, head = next(self.rows(100), ((), []))
                data = sum(sum(map(_holds_data, row)) > (self._sheet.width > 1) for row in head)
                if data > sum(map(any, head)) / 3:
                    break
            else:
                self._sheet = workbook.get_sheet_by_name(sheet or names[0], load_merged_cells=False)
        except (CalamineError, zipfile.BadZipFile) as error:
            raise InputError(f"{source}: not a workbook that can be read ({error})") from error
        others = [name for name in names if name != self._sheet.name]
        self.notes = [f"Read the sheet {self._sheet.name}, and not {', '.join(others)}."] if others else []

    def rows(self, at_once: int) -> Iterator[Rows]:
        if self._sheet.end is None:
            return
        cells: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        first = 1
        while rows := [list(map(_cell_text, row)) for row in islice(cells, at_once)]:
            self.progress = (first + len(rows) - 1) / (self._sheet.end[0] + 1)
            yield range(first, first + len(rows)), rows
            first += len(rows)


def _refuse_oversized(path: Path, source: str) -> None:
    too_large = InputError(f"{source}: too large for a workbook; save the sheet as CSV")
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise too_large
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise too_large
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            # A sheet is loaded as a full rectangle, so one stray cell far away would take gigabytes.
            rows = columns = 0
            with archive.open(name) as member:
                for part in iter(partial(member.read, 4_000_000), b""):
                    if filled := re.findall(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>', part):
                        rows = max(rows, int(filled[-1][1]))
                        columns = max(columns, *map(_column_number, {letters for letters, _ in filled}))
            if rows * columns > MAX_SHEET_CELLS:
                raise InputError(f"{source}: a sheet spans {rows:,} rows by {columns:,} columns; save it as CSV")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer():
            return str(int(cell))
        # A stored 1.234 is no thousand, and a fourth decimal says so to the number reader.
        text = repr(cell)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    return cell.value if isinstance(cell, CellError) else str(cell)
