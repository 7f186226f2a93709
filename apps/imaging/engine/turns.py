"""Lets a few of a process's camera threads work at once, the most pressing first.

Dozens of threads that all ran would fight over the GIL, and would finish late together.
"""

import heapq
import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_TURN_S = 1.0  # a thread that hangs holds up the others for no longer


class Turns:
    """Times are by the monotonic clock. `at_once` may be changed at any time."""

    def __init__(self, at_once: int = 1) -> None:
        self.at_once = at_once
        self._lock, self._order = threading.Lock(), itertools.count()
        self._waiting: list[tuple[float, int, threading.Event]] = []
        self._since_s: dict[threading.Event, float] = {}

    @contextmanager
    def take(self, rank_s: float, deadline_s: float) -> Iterator[bool]:
        """Waits behind every lower `rank_s`. Gives False if the turn has not come by `deadline_s`."""
        if time.monotonic() >= deadline_s:
            yield False
            return
        ticket = (rank_s, next(self._order), granted := threading.Event())
        with self._lock:
            heapq.heappush(self._waiting, ticket)
            self._grant()
        try:
            while (left_s := deadline_s - time.monotonic()) > 0 and not granted.wait(min(left_s, LONGEST_TURN_S / 2)):
                with self._lock:
                    self._grant()
            with self._lock:
                if not granted.is_set():
                    self._waiting.remove(ticket)
                    heapq.heapify(self._waiting)
            yield granted.is_set()
        finally:
            with self._lock:
                self._since_s.pop(granted, None)
                self._grant()

    def _grant(self) -> None:
        now_s = time.monotonic()
        busy = sum(now_s - since_s < LONGEST_TURN_S for since_s in self._since_s.values())
        for _ in range(min(self.at_once - busy, len(self._waiting))):
            _, _, granted = heapq.heappop(self._waiting)
            self._since_s[granted] = now_s
            granted.set()
