import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from apps.monitoring.engine.held import held


@given(st.lists(st.tuples(st.sampled_from([0.5, 1, 1, 4, 30]), st.integers(-70, 70), st.integers(0, 9)), max_size=40))
def test_held_agrees_with_looking_at_each_window_in_turn(rows):
    time_s = np.cumsum([gap for gap, _, _ in rows])
    deviation_mm, usable = np.array([row[1] for row in rows], float), np.array([row[2] > 0 for row in rows], bool)
    expected = []
    for end in range(len(rows)):
        starts = [start for start in range(end) if time_s[end] - time_s[start] >= 5]
        window = slice(starts[-1], end + 1) if starts else None
        if window and usable[window].all() and np.diff(time_s[window]).max() <= 10:
            expected.append((end, deviation_mm[window].max(), deviation_mm[window].min()))
    assert list(zip(*held(time_s, deviation_mm, usable, 10), strict=True)) == expected
