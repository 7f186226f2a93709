import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.alarms.engine.replay import Replay
from apps.alarms.engine.rules import Level, Sample, Watch, foresee, step
from apps.plant.engine.levels import Levels

LEVELS = Levels(limit_left_mm=60, limit_right_mm=60, warning_left_mm=48, warning_right_mm=38)
NORMAL, WARNING, CRITICAL = Level


def changes(*stretches):
    """Each stretch is (seconds, mm), or (seconds, mm, running). A deviation of None is a gap."""
    rows = [rest for seconds, *rest in stretches for _ in range(seconds)]
    samples = [Sample(second, *row) for second, row in enumerate(rows) if row[0] is not None]
    return [(change.sample.time_s, change.alarmed) for change in step(Watch(), samples, LEVELS, 10)[1]]


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([(60, 38)], []),
        ([(60, -47)], []),
        ([(5, 44), (1, 0), (5, 44)], []),
        ([(3, 70), (9, 0)], []),
        ([(9, 44)], [(5, WARNING)]),
        ([(9, -49)], [(5, WARNING)]),
        ([(9, -61)], [(3, CRITICAL)]),
        ([(10, 44), (40, 0)], [(5, WARNING), (40, NORMAL)]),
        ([(10, 70), (40, 50), (40, 0)], [(3, CRITICAL), (40, WARNING), (80, NORMAL)]),
        ([(10, 44), (99, 37.8)], [(5, WARNING)]),
        ([(10, 44), (20, 0), (60, None), (20, 0)], [(5, WARNING)]),
        ([(1, 44), (60, None), (2, 44)], []),
        ([(60, 70, False)], []),
        ([(20, 70, False), (3, 70), (60, 0)], []),
        ([(20, 70, False), (9, 70)], [(24, CRITICAL)]),
        ([(10, 44), (60, 44, False)], [(5, WARNING)]),
    ],
)
def test_levels_delays_deadband_gaps_and_stops(stretches, expected):
    assert changes(*stretches) == expected


def test_one_noisy_sample_of_a_fast_sensor_does_not_restart_a_delay():
    samples = [Sample(tenth / 10, 0 if tenth % 7 == 0 else 44) for tenth in range(70)]
    assert step(Watch(), samples, LEVELS, 10)[0].alarmed == WARNING


def test_a_noisy_sample_that_ends_each_live_batch_does_not_restart_a_delay():
    samples, watch = [Sample(tenth / 10, 0 if tenth % 10 == 0 else 44) for tenth in range(1, 71)], Watch()
    for start in range(0, 70, 10):
        watch, _ = step(watch, samples[start : start + 10], LEVELS, 10)
    assert watch.alarmed == WARNING


def test_an_early_warning_needs_five_abnormal_seconds_beyond_the_level():
    forecast = np.r_[np.zeros(11), np.full(5, 40), np.zeros(14)]
    everywhere = np.ones(30, bool)
    assert foresee(forecast, everywhere, LEVELS) == 12
    assert foresee(-forecast, everywhere, LEVELS) is None
    assert foresee(forecast, np.arange(30) != 13, LEVELS) is None


def test_a_short_spike_does_not_warn_by_way_of_the_forecast():
    def alarmed(deviation_mm):
        watch = Watch()
        for second in range(4):
            watch, _ = step(watch, [Sample(second, deviation_mm)], LEVELS, 10, foreseen=True)
        return watch.alarmed

    assert (alarmed(20), alarmed(44)) == (WARNING, NORMAL)


histories = st.lists(
    st.tuples(st.integers(1, 90), st.sampled_from([0, 37.5, 44, 59.5, 70, -55, None]), st.sampled_from([1, 1, 1, 0])),
    min_size=1,
    max_size=15,
).map(lambda stretches: [(mm, bool(runs)) for seconds, mm, runs in stretches for _ in range(seconds)])


@given(histories, st.integers(1, 200))
def test_the_result_does_not_depend_on_how_readings_are_batched_or_stored(history, batch):
    samples = [Sample(second, *row) for second, row in enumerate(history) if row[0] is not None]
    watch, found = Watch(), []
    for start in range(0, len(samples), batch):
        watch, new = step(Watch.from_json(watch.to_json()), samples[start : start + batch], LEVELS, 10)
        found += new
    assert (watch, found) == step(Watch(), samples, LEVELS, 10)


@given(histories, st.integers(50, 400))
def test_a_replay_skips_calm_readings_and_still_agrees_with_the_live_rules(history, batch):
    samples = [Sample(second, *row) for second, row in enumerate(history) if row[0] is not None]
    replay, expected = Replay(10), Replay(10)
    for start in range(0, len(samples), batch):
        replay.take(*map(np.array, zip(*samples[start : start + batch], strict=True)), LEVELS)
    for change in step(Watch(), samples, LEVELS, 10)[1]:
        expected._note(change)
    assert [(e.raised_s, e.level, e.cleared_s) for e in replay.episodes] == [
        (e.raised_s, e.level, e.cleared_s) for e in expected.episodes
    ]
