import numpy as np
import pytest

from apps.common.engine.errors import InputError
from apps.telemetry.engine.table import read_table


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time", "2026-03-25,93000"),
        ("Date,Time", "2026-03-25,093000"),
        ("Date,Time", "2026-03-25,93000.0"),
        ("Date,Time", "2026-03-25,0930"),
        ("Date,Time (hhmm)", "2026-03-25,930"),
        ("Date,Time", "2026-03-25,0.395833"),
        ("Date,Time", "2026-03-25 00:00:00,93000"),
        ("Date,Time", "20260325,93000"),
        ("Date,Time", "46106,0.395833333333"),
        ("Time,Date", "93000,20260325"),
        ("Time,Date", "09:30:00,25/03/2026"),
        ("Time,Date", "09:30:00,20260325"),
        ("Time", "09:30:00 25/03/2026"),
        ("Date,Timestamp", "2026-03-25,93000"),
        ("Date,hh,mm,ss", "2026-03-25,09,30,00"),
        ("Date,Hour,Minute", "2026-03-25,9,30"),
        ("Year,Month,Day,Hour,Minute,Second", "2026,3,25,9,30,0"),
        ("Day,Month,Year,Time", "25,Mar,26,09:30"),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_a_time_in_parts_is_put_together(read, header, row, separator):
    result = read(f"{header},a\n{row},1\n".replace(",", separator))
    assert (result.readings, result.rejected) == ([("2026-03-25 09:30:00", "a", 1)], [])


def test_a_late_row_settles_a_numeric_time(read, small_blocks):
    clocks = [f"{minute // 60}{minute % 60:02}00" for minute in range(600)]
    result = read("Date,Time,a\n" + "".join(f"2026-03-25,{int(clock)},1\n" for clock in clocks))
    assert result.times == [f"2026-03-25 {minute // 60:02}:{minute % 60:02}:00" for minute in range(600)]


@pytest.mark.parametrize(("name", "cell"), [("Time", "34200"), ("Time", "930"), ("Time", "9.5"), ("time_s", "93000")])
def test_a_doubtful_numeric_time_is_refused(read, name, cell):
    with pytest.raises(InputError, match=f"column {name} has numbers like '{cell}'"):
        read(f"Date,{name},a\n2026-03-25,{cell},1\n")


def test_a_duration_and_a_minimum_stay_sensors(read):
    result = read("Date,Hour,Min,Max,Run time\n2026-03-25,9,1,2,3\n")
    assert result.readings == [("2026-03-25 09:00:00", *each) for each in [("Min", 1), ("Max", 2), ("Run time", 3)]]


def test_a_day_that_the_calendar_lacks_is_rejected(read):
    result = read("Year,Month,Day,a\n2026,2,28,1\n2026,2,30,2\n")
    assert (result.times, result.rejected) == (
        ["2026-02-28 00:00:00"],
        [(3, "2026 2 30", "not a readable date and time")],
    )


def timed(saved, values):
    return read_table(saved("time,a\n" + "".join(f"{value:.6f},1\n" for value in values)), timed=True).seconds


@pytest.mark.parametrize("start", [40000, 40000.123456])
@pytest.mark.parametrize("hz", [2, 4, 10, 50, 100, 1000])
def test_fast_seconds_are_not_day_numbers(saved, start, hz):
    seconds = start + np.arange(50) / hz
    assert timed(saved, seconds) == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize("step_s", [1, 60, 600, 3600, 28_800])
def test_day_numbers_at_a_clocks_steps_stay_days(saved, step_s):
    steps = np.arange(50) * step_s
    assert timed(saved, 46106 + steps / 86_400) == pytest.approx(1774396800 + steps, abs=0.1)


def test_numbers_that_could_be_seconds_or_days_are_refused(saved):
    with pytest.raises(InputError, match="head it time_s or date"):
        timed(saved, 40000.123456 + np.arange(50) * 0.0771)
