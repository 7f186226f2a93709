"""The order in which a process's camera threads work."""

import threading
import time

from apps.imaging.engine import turns
from apps.imaging.engine.turns import Turns
from tests.running_site import eventually


def waiting(line, rank_s, served, patience_s=60):
    def work():
        with line.take(rank_s, time.monotonic() + patience_s) as in_time:
            served.append((rank_s, in_time))

    thread = threading.Thread(target=work)
    thread.start()
    return thread


def test_the_most_pressing_goes_first_and_one_that_is_too_late_gives_up(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN_S", 60)
    line, served = Turns(), []
    with line.take(9, time.monotonic() + 60):
        waiting(line, 0, served, patience_s=0.01).join()
        threads = [waiting(line, rank_s, served) for rank_s in (3, 1, 2)]
        eventually(lambda: len(line._waiting) == 3, every_s=0.001)
    for thread in threads:
        thread.join()
    assert served == [(0, False), (1, True), (2, True), (3, True)]


def test_a_thread_that_hangs_in_its_turn_holds_up_no_other_for_long(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN_S", 0.02)
    line, served = Turns(), []
    with line.take(0, time.monotonic() + 60):
        waiting(line, 1, served).join()
    assert served == [(1, True)]


def test_as_many_work_at_once_as_are_allowed(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN_S", 60)
    line, soon_s = Turns(2), time.monotonic() + 60
    with line.take(0, soon_s) as first, line.take(0, soon_s) as second, line.take(0, time.monotonic() + 0.01) as third:
        assert (first, second, third) == (True, True, False)
