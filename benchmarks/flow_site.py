"""The live flow update with its database work, on a private PostgreSQL, for 200 simulated conveyors at 1 Hz."""

import time

import numpy as np

from benchmarks.flow import signals
from benchmarks.rig.database import empty_database
from tests import plants
from tests.flow.plants import random_plant

HISTORY_S = 2400
UPDATES = 60


def measure():
    from apps.flow import live
    from apps.flow.stored_signals import site_network
    from apps.readings.store import store_readings

    random = np.random.default_rng(1)
    stored = plants.load(random_plant(random, 200, length_m=(100, 600)))
    given = signals(random, site_network(stored).network, HISTORY_S, stops=False, feed_share=0.3)
    start_s = int(time.time()) - HISTORY_S
    for kind, series in (("speed", given.speed_mps), ("feed", given.feed_tph)):
        for code, values in series.items():
            store_readings(stored.sensor_id(kind, code), start_s + given.time_s, values)
    costs = []
    for now_s in range(start_s + HISTORY_S - UPDATES - 1, start_s + HISTORY_S):
        began = time.process_time(), time.perf_counter()
        live.update(now_s)
        costs.append((time.process_time() - began[0], time.perf_counter() - began[1]))
    costs_ms = 1000 * np.array(costs)
    print("| 200 conveyors | Worker's processor, ms | Elapsed, ms |\n|---|---|---|")
    for name, (own, elapsed) in {
        "Update, median": np.median(costs_ms[1:], axis=0),
        "Update, p95 (one in ten stores the state and the history)": np.quantile(costs_ms[1:], 0.95, axis=0),
        "First start, which replays the stored readings": costs_ms[0],
    }.items():
        print(f"| {name} | {own:,.0f} | {elapsed:,.0f} |")


def main():
    with empty_database():
        measure()


if __name__ == "__main__":
    main()
