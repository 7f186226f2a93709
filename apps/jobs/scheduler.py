import time
from typing import Any

from celery.beat import Scheduler

from apps.jobs.routines import ROUTINES, wake_now


class SteadyScheduler(Scheduler):
    """Wakes each routine by the monotonic clock. Celery's own would stand still after the clock is set back."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.due_s: dict[str, float] = {}

    def tick(self, *args: Any, **kwargs: Any) -> float:
        now_s = time.monotonic()
        for routine in ROUTINES.values():
            if self.due_s.get(routine.name, 0) <= now_s:
                self.due_s[routine.name] = now_s + routine.every_s
                wake_now(routine.name, routine.queue)
        return max(0.01, min(self.due_s.values()) - time.monotonic())
