"""Work that is slow enough to be caught in the middle: jobs, and old readings to compact."""

import time
from collections import Counter
from datetime import UTC, datetime

import numpy as np

QUEUES = ("jobs", "training")
STEPS = 10
OLD_SENSOR, OLD_COUNT = "C0-S0-deviation", 80_000


def start():
    from apps.jobs.running import start_job

    for queue in QUEUES:
        print(start_job(f"{__name__}.dawdle", {}, title="A drill's job", queue=queue, priority=9).pk)


def add_old_readings(batch):
    """Each batch is a day further back. The site compacts them by itself within seconds."""
    from apps.plant.current import current_plant
    from apps.readings.store import store_readings

    store_readings(current_plant().sensor_ids[OLD_SENSOR], *_old_readings(batch), live=False)


def count_old_readings(batches):
    """Prints how many are missing or changed, and how many are too many."""
    from apps.plant.current import current_plant
    from apps.readings.queries import between

    times_s, values = map(np.concatenate, zip(*map(_old_readings, range(batches)), strict=True))
    [found] = between([current_plant().sensor_ids[OLD_SENSOR]], times_s.min() - 1, times_s.max() + 1).values()
    sent, stored = (
        Counter(zip(np.round(at_s * 1000), each, strict=True))
        for at_s, each in ((times_s, values), (found.time_s, found.value))
    )
    print((sent - stored).total(), (stored - sent).total())


def _old_readings(batch):
    start_s = datetime(datetime.now(UTC).year - 1, 12, 1, tzinfo=UTC).timestamp() - batch * 86_400
    random = np.random.default_rng(batch)
    return start_s + np.arange(OLD_COUNT) + random.integers(0, 50, OLD_COUNT) / 1000, random.normal(
        0, 5, OLD_COUNT
    ).round(2)


def dawdle(progress):
    for step in range(STEPS):
        progress(step / STEPS)
        time.sleep(0.5)
