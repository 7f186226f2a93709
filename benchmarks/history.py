"""A chart's data through the HTTP API, for an hour up to a year. `--million 50` is the full size, and takes minutes.

One simulated sensor has a whole year, at 1 Hz from 50 million on. Nine others share the rest, and lie between its rows.
"""

import argparse
import os
import time
from datetime import UTC, datetime

import django
import numpy as np

from benchmarks.rig.stored_site import processor_s, stored_site

DAY_S = 86_400
SPANS_S = {"An hour": 3600, "A day": DAY_S, "A week": 7 * DAY_S, "A month": 30 * DAY_S, "A year": 365 * DAY_S}
OTHERS = 9
SPIKE_MM = 150  # and a little more for each period, within what a deviation sensor is believed to show

GENERATE = """
    WITH added AS (
        INSERT INTO readings_reading (time, value, sensor_id, live)
        SELECT to_timestamp(second), 20 * sin(second / 5000.0::float8) + 6 * random(), id, false
        FROM unnest(%(ids)s::int[], %(periods)s::int[]) AS sensor (id, period_s),
             generate_series(%(start)s::bigint, %(start)s::bigint + 86399, period_s) AS second
        RETURNING sensor_id, time, value
    ) {}
"""


def fill(site, database, ids, readings, end_s):
    os.environ.update(BELTSITE_DATA_DIR=str(site.data_dir), DJANGO_SETTINGS_MODULE="beltsite.settings")
    django.setup()
    from apps.readings import compaction, partitions, rollups

    year_s = SPANS_S["A year"]
    period_s = max(1, round(year_s / (0.63 * readings)))
    periods_s = [period_s, *[int(OTHERS * year_s / (readings - year_s / period_s))] * OTHERS]
    days_s = np.arange(end_s - year_s, end_s, DAY_S)
    with compaction.routine_paused():
        partitions.ensure_partitions(days_s * 1_000_000)
        for start_s in days_s.tolist():
            parameters = {"ids": ids, "periods": periods_s, "start": start_s}
            database.execute(GENERATE.format(rollups.ADD_PENDING.format("added")), parameters)
            rollups.fold()
        stored = database.execute("SELECT sum(count) FROM readings_rollup WHERE width_s = 14400").fetchone()[0]
    print(site.run("compact"), end="")
    return stored


def chart(site, codes, start_s, end_s):
    start, end = (datetime.fromtimestamp(second, UTC).isoformat() for second in (start_s, end_s))
    started_s = time.perf_counter()
    answer = site.api.get("series/", params={"sensor": codes, "start": start, "end": end}).raise_for_status()
    return (time.perf_counter() - started_s) * 1000, answer.json()["results"][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", type=float, default=3)
    readings = parser.parse_args().million * 1e6
    random, end_s = np.random.default_rng(0), int(time.time()) // DAY_S * DAY_S
    with stored_site(conveyors=4) as (site, database, ids):
        codes = list(ids)[: 1 + OTHERS]
        stored = fill(site, database, [ids[code] for code in codes], readings, end_s)
        print(f"{stored:,} readings stored\n", flush=True)
        print("| Period | Readings in it | One sensor, ms: median / worst / processor | Six | A late spike shows |")
        print("|---|---|---|---|---|")
        chart(site, codes, end_s - 1, end_s)
        for number, (name, span_s) in enumerate(SPANS_S.items()):
            cells = []
            for count in (1, 6):
                # Each period is another, so that little of it is in the database's cache.
                ends_s = end_s - random.uniform(0, SPANS_S["A year"] - span_s + 3600, 15)
                used_s = processor_s(site, "web", "postgres")
                spent_ms = [chart(site, codes[:count], end - span_s, end)[0] for end in ends_s]
                used_ms = (processor_s(site, "web", "postgres") - used_s) * 1000 / len(ends_s)
                cells.append(f"{np.median(spent_ms):.0f} / {max(spent_ms):.0f} / {used_ms:.0f}")
            spike = SPIKE_MM + number
            site.post(codes[0], [spike, spike], end_s=end_s - span_s / 2 + 0.5)
            _, found = chart(site, codes[:1], end_s - span_s, end_s)
            inside = sum(filter(None, found["count"]))
            print(f"| {name} | {inside:,.0f} | {' | '.join(cells)} | {'yes' if spike in found['maximum'] else 'NO'} |")


if __name__ == "__main__":
    main()
