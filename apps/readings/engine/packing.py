"""The bytes of a block. Every time and every float comes back bit for bit.

A column of integers is stored as its steps, less the usual step and divided by their common factor. Bytes of equal
rank are put together and deflated, as in Parquet's BYTE_STREAM_SPLIT. A float is two such columns: a decimal number
near it, as in ALP (Afroozeh, Kuffo and Boncz, 2023), and the count of floats between the two, which is mostly 0.

Blocks are kept for years, so a change to this format needs a new kind or VERSION, and a reader for the old one.
"""

import struct
import zlib
from collections.abc import Sequence

import numpy as np

from apps.common.engine.arrays import Bools, Floats, Ints
from apps.readings.engine.columns import Columns, ReadingColumns, TotalColumns

VERSION = 1
# _SLIM_TOTALS are _TOTALS with running counts, and without the total of two readings, which is minimum plus maximum.
_READINGS, _TOTALS, _SLIM_TOTALS = 0, 1, 2
_BLOCK = struct.Struct("<BBI")  # version, kind, rows
_INTEGERS = struct.Struct("<qqqB")  # first, usual step, common factor, bytes to a step
_ZEROS = _INTEGERS.pack(0, 0, 1, 0)
_DECIMALS = struct.Struct("<B?")  # places, and whether the decimal was rounded to 32 bits, as a PLC's REAL is
_MOST_PLACES = 9
_SAMPLE = 64  # values from which the number of places is chosen
_UNFOLDED = (np.arange(2**16) >> 1) ^ -(np.arange(2**16) & 1)  # most steps take one or two bytes


def pack(columns: Columns) -> bytes:
    """At least one row of readings or of totals. Raises ValueError if they would not come back as they are."""
    parts = _pack_integers(columns.time_us)
    if isinstance(columns, ReadingColumns):
        kind = _READINGS
        parts += _pack_floats(columns.value) + _pack_integers(columns.source)
    else:
        assert isinstance(columns, TotalColumns)
        pairs = columns[columns.count == 2]
        with np.errstate(all="ignore"):
            sums = pairs.minimum + pairs.maximum
        is_slim = len(pairs) and np.isfinite(sums).all() and sums.tobytes() == pairs.total.tobytes()
        kind = _SLIM_TOTALS if is_slim else _TOTALS
        parts += _pack_integers(columns.count.cumsum() if is_slim else columns.count) + _pack_floats(columns.minimum)
        for values, rows in zip((columns.total, columns.maximum), _written(kind, columns.count), strict=True):
            parts += _pack_floats(values[rows]) if rows.any() else []
    # In noise, the repeats that zlib finds by default take more room than they save.
    deflated = min((_deflate(parts, strategy) for strategy in (zlib.Z_RLE, zlib.Z_DEFAULT_STRATEGY)), key=len)
    block = _BLOCK.pack(VERSION, kind, len(columns)) + deflated
    if [array.tobytes() for array in unpack(block).arrays()] != [array.tobytes() for array in columns.arrays()]:
        raise ValueError("a block does not give back what was put into it")
    return block


def unpack(block: bytes | memoryview) -> Columns:
    """Raises zlib.error if the block is damaged."""
    kind, rows = _kind_and_rows(block)
    reader = _Reader(zlib.decompress(block[_BLOCK.size :]))
    time_us = reader.integers(rows)
    if kind == _READINGS:
        return ReadingColumns(time_us, reader.floats(rows), reader.integers(rows))
    count = reader.steps(rows) if kind == _SLIM_TOTALS else reader.integers(rows)
    minimum, (has_total, has_maximum) = reader.floats(rows), _written(kind, count)
    total, maximum = reader.floats_among(minimum, has_total), reader.floats_among(minimum, has_maximum)
    if kind == _SLIM_TOTALS:
        np.add(minimum, maximum, out=total, where=count == 2)
    return TotalColumns(time_us, count, total, minimum, maximum)


def unpack_times(block: bytes | memoryview) -> Ints:
    """The times come first, so the rest need not be inflated."""
    (_, rows), inflater = _kind_and_rows(block), zlib.decompressobj()
    data = inflater.decompress(block[_BLOCK.size :], _INTEGERS.size)
    if size := _INTEGERS.unpack(data)[-1] * (rows - 1):
        data += inflater.decompress(inflater.unconsumed_tail, size)
    return _Reader(data).integers(rows)


def _kind_and_rows(block: bytes | memoryview) -> tuple[int, int]:
    version, kind, rows = _BLOCK.unpack_from(block)
    if version != VERSION:
        raise ValueError(f"a block has format version {version}, and this release reads {VERSION}")
    return kind, rows


def _written(kind: int, count: Ints) -> tuple[Bools, Bools]:
    """The rows that have a total, and those with a maximum. A single reading is its own total, minimum and maximum."""
    several = count != 1
    return several & (count != 2) if kind == _SLIM_TOTALS else several, several


def _deflate(parts: Sequence[bytes], strategy: int) -> bytes:
    """Each rank of bytes gets a code table of its own."""
    deflater = zlib.compressobj(strategy=strategy)
    pieces = [deflater.compress(part) + (deflater.flush(zlib.Z_BLOCK) if len(part) > 100 else b"") for part in parts]
    return b"".join(pieces) + deflater.flush()


def _pack_integers(numbers: Ints) -> list[bytes]:
    """Sums wrap around at 64 bits, both here and when they are read, so any numbers will do."""
    steps = np.diff(numbers)
    usual = int(np.partition(steps, len(steps) // 2)[len(steps) // 2]) if len(steps) else 0
    steps -= usual
    factor = max(int(np.gcd.reduce(steps)), 1)
    steps //= factor
    folded = ((steps << 1) ^ (steps >> 63)).astype("<u8")  # 0, -1, 1, -2 become 0, 1, 2, 3
    width = (int(folded.max(initial=0)).bit_length() + 7) // 8
    ranks = folded.view(np.uint8).reshape(-1, 8).T[:width]
    return [_INTEGERS.pack(int(numbers[0]), usual, factor, width), *(rank.tobytes() for rank in ranks)]


def _pack_floats(values: Floats) -> list[bytes]:
    sample, scales = values[:: max(1, len(values) // _SAMPLE)], 10.0 ** np.arange(_MOST_PLACES + 1)[:, None]
    bits = [
        np.log2(1 + np.abs(np.diff(np.array(_split(sample, scales, single), float)))).sum(axis=(0, 2))
        for single in (False, True)
    ]
    single, places = divmod(int(np.argmin(bits)), len(scales))
    digits, rest = _split(values, float(10**places), bool(single))
    return [_DECIMALS.pack(places, single), *_pack_integers(digits), *_pack_integers(rest)]


def _split(values: Floats, scale: Floats | float, single: bool) -> tuple[Ints, Ints]:
    with np.errstate(all="ignore"):
        scaled = np.rint(values * scale)
        digits = np.where(np.abs(scaled) < 2**53, scaled, 0).astype(np.int64)
    return digits, values.view(np.int64) - _decimal(digits, scale, single).view(np.int64)


def _decimal(digits: Ints, scale: Floats | float, single: bool) -> Floats:
    """IEEE 754 fixes the result of a division and of a rounding, so this is the same on every machine."""
    values = digits / scale
    return values.astype(np.float32).astype(float) if single else values


class _Reader:
    """An array operation costs about as much as a small block's data, so each is left out where it changes nothing."""

    def __init__(self, data: bytes) -> None:
        self.data, self.bytes, self.at = data, np.frombuffer(data, np.uint8), 0

    def steps(self, rows: int) -> Ints:
        """The first number, and then the step to each next one."""
        first, usual, factor, width = _INTEGERS.unpack_from(self.data, self.at)
        start = self.at + _INTEGERS.size
        self.at = start + width * (rows - 1)
        if not width:
            steps = np.empty(rows, np.int64)
            steps.fill(usual)
        else:
            # Each rank is read from one byte before its start, which makes room for the first number.
            folded = self.bytes[start - 1 : start - 1 + rows].astype(np.int64)
            for rank in range(1, width):
                start += rows - 1
                folded |= self.bytes[start - 1 : start - 1 + rows].astype(np.int64) << 8 * rank
            steps = _UNFOLDED[folded] if width <= 2 else (folded.view(np.uint64) >> 1).view(np.int64) ^ -(folded & 1)
            if factor != 1:
                steps *= factor
            if usual:
                steps += usual
        steps[0] = first
        return steps

    def integers(self, rows: int) -> Ints:
        first, usual, _, width = _INTEGERS.unpack_from(self.data, self.at)
        steps = self.steps(rows)
        if width or usual:
            return np.add.accumulate(steps, out=steps)
        steps.fill(first)
        return steps

    def floats(self, rows: int) -> Floats:
        places, single = _DECIMALS.unpack_from(self.data, self.at)
        self.at += _DECIMALS.size
        near = _decimal(self.integers(rows), float(10**places), single)
        if self.data.startswith(_ZEROS, self.at):
            self.at += len(_ZEROS)
            return near
        return (near.view(np.int64) + self.integers(rows)).view(float)

    def floats_among(self, others: Floats, written: Bools) -> Floats:
        """A column of which only some rows are written. The rest are those of `others`."""
        if (rows := int(np.count_nonzero(written))) == len(others):
            return self.floats(rows)
        values = others.copy()
        if rows:
            values[written] = self.floats(rows)
        return values
