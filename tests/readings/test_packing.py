import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.readings.engine.columns import ReadingColumns, TotalColumns
from apps.readings.engine.packing import pack, unpack, unpack_times

INT64 = st.integers(-(2**63), 2**63 - 1)
ANY_BITS = INT64.map(lambda bits: np.int64(bits).view(float).item())
VALUES = ANY_BITS | st.floats() | st.floats(width=32) | st.integers(-9999, 9999).map(lambda digits: digits / 100)
ROWS = 2048
VERSION_1 = (
    "010003000000789c6365808057cc109a09ca6764646062ac8572ea19217414335c1206424343bfce3143d0402998a414949644180900a5"
    "20081a"
)
TOTALS = (
    "010103000000789c636080800a286d03a519191918614c341ac8e087b238a1b43842173a808b3031c84159db99300c8480ff5080240155"
    "caa0866e1c4e7b00102c09ec"
)
SLIM_TOTALS = (
    "010203000000789c636080800a286d03a519191918a14c669810b2143f94c309a5c51192e80049841db7142a9711c16082b2d4b0ebc1a2"
    "1b00bc360126"
)


def bits(columns):
    return [array.tobytes() for array in columns.arrays()]


@given(st.lists(st.tuples(INT64, VALUES, INT64), min_size=1))
def test_any_readings_come_back_bit_for_bit(rows):
    readings = ReadingColumns(*map(np.array, zip(*rows, strict=True)))
    assert bits(unpack(pack(readings))) == bits(readings)
    assert unpack_times(pack(readings)).tolist() == readings.time_us.tolist()


@given(st.lists(st.tuples(INT64, st.integers(1, 3), VALUES, VALUES, VALUES), min_size=1), st.booleans())
def test_any_rollups_come_back_bit_for_bit(rows, pairs_add_up):
    rows = [(time_us, count, *(values if count > 1 else values[:1] * 3)) for time_us, count, *values in rows]
    totals = TotalColumns(*map(np.array, zip(*rows, strict=True)))
    if pairs_add_up:
        with np.errstate(all="ignore"):
            np.add(totals.minimum, totals.maximum, out=totals.total, where=totals.count == 2)
    assert bits(unpack(pack(totals))) == bits(totals)


@pytest.mark.parametrize(
    ("as_sent", "most_bytes"),
    [
        (lambda mm: mm.round(2), 3),
        (lambda mm: np.rint(mm * 100) * 0.01, 3.5),
        (lambda mm: mm.round(2).astype(np.float32).astype(float), 3),
        (lambda mm: np.where(np.arange(ROWS) % 100, mm.round(2), mm), 3.5),
        (lambda mm: mm.astype(np.float32).astype(float), 5.5),
        (lambda mm: mm, 9),
    ],
    ids=["two decimals", "a scaled register", "a REAL with two decimals", "a few odd ones", "a REAL", "all digits"],
)
def test_what_senders_send_is_packed_tightly(as_sent, most_bytes):
    random = np.random.default_rng(0)
    time_us = (1_700_000_000_000 + 1000 * np.arange(ROWS) + random.integers(0, 50, ROWS)) * 1000
    block = pack(ReadingColumns(time_us, as_sent(random.normal(20, 2, ROWS)), np.ones(ROWS, np.int64)))
    assert len(block) / ROWS < most_bytes


def test_a_damaged_block_gives_no_readings():
    block = bytearray(pack(ReadingColumns(np.arange(50) ** 2, np.arange(50) / 7, np.zeros(50, np.int64))))
    block[len(block) // 2] ^= 1
    with pytest.raises(zlib.error):
        unpack(block)


def test_the_first_format_can_still_be_read():
    readings = unpack(bytes.fromhex(VERSION_1))
    assert [array.tolist() for array in readings.arrays()] == [[5, 1005, 2007], [1.25, -3.5, 1 / 3], [1, 2, 28]]
    for block in (TOTALS, SLIM_TOTALS):
        totals = [array.tolist() for array in unpack(bytes.fromhex(block)).arrays()]
        assert totals == [[0, 60, 180], [1, 2, 3], [1.5, 0.1 + 0.2, 7.25], [1.5, 0.1, 1], [1.5, 0.2, 4]]
