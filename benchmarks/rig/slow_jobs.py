"""Jobs that are slow enough to be caught in the middle."""

import time

QUEUES = ("jobs", "training")
STEPS = 10


def start():
    from apps.jobs.running import start_job

    for queue in QUEUES:
        print(start_job(f"{__name__}.dawdle", {}, title="A drill's job", queue=queue, priority=9).pk)


def dawdle(progress):
    for step in range(STEPS):
        progress(step / STEPS)
        time.sleep(0.5)
