"""Readings through the HTTP API in large and small batches, against a bare COPY with the same conflict rule."""

import json
import time
from datetime import UTC, datetime
from itertools import count, islice

import numpy as np

from benchmarks.rig.report import print_table
from benchmarks.rig.stored_site import processor_s, stored_site

# Sensors and seconds in a batch, and batches in a round. The last is what a gateway sends.
SHAPES = [(1, 5000, 10), (20, 250, 10), (500, 10, 10), (60, 1, 100)]
ROUNDS = 3

# COPY itself has no conflict rule, so the bare way goes through a temporary table.
TABLES = """
    CREATE TABLE bare (time timestamptz, value float8, sensor_id integer, PRIMARY KEY (sensor_id, time));
    CREATE TEMPORARY TABLE arriving (LIKE bare) ON COMMIT DELETE ROWS
"""


def batch(codes, seconds, random):
    times = [datetime.fromtimestamp(second, UTC).isoformat() for second in seconds]
    values = iter(random.uniform(3, 5, len(codes) * len(seconds)).round(2).tolist())  # plausible for any kind
    return [{"sensor": code, "time": moment, "value": next(values)} for moment in times for code in codes]


def post(site, body, size):
    answer = site.api.post("readings/", content=body, headers={"Content-Type": "application/json"})
    assert answer.json()["stored"] == size, answer.text


def copy(database, text, size):
    with database.transaction(), database.cursor() as cursor:
        with cursor.copy("COPY arriving FROM STDIN") as stream:
            stream.write(text)
        assert cursor.execute("INSERT INTO bare SELECT * FROM arriving ON CONFLICT DO NOTHING").rowcount == size


def one_round(site, database, ids, batches):
    """Seconds that the API took, that COPY took, and that the API took of the processor."""
    # Both sides get their bytes ready-made, and take turns, so that they meet the same machine.
    bodies = [json.dumps(rows).encode() for rows in batches]
    texts = ["".join(f"{row['time']}\t{row['value']}\t{ids[row['sensor']]}\n" for row in rows) for rows in batches]
    site.api.get("readings/", params={"sensor": batches[0][0]["sensor"], "limit": 1})
    used_s, started_s = processor_s(site, "web", "postgres"), time.perf_counter()
    for body in bodies:
        post(site, body, len(batches[0]))
    api_s = time.perf_counter() - started_s
    used_s, started_s = processor_s(site, "web", "postgres") - used_s, time.perf_counter()
    for text in texts:
        copy(database, text, len(batches[0]))
    return api_s, time.perf_counter() - started_s, used_s


def main():
    random, clock_s, rows = np.random.default_rng(0), count(int(time.time()) - 20 * 86_400), []
    with stored_site(conveyors=167) as (site, database, ids):
        database.execute(TABLES)
        for sensors, seconds, per_round in SHAPES:
            spent_s = np.zeros(3)
            for _ in range(ROUNDS):
                batches = [batch(list(ids)[:sensors], list(islice(clock_s, seconds)), random) for _ in range(per_round)]
                spent_s += one_round(site, database, ids, batches)
            size = sensors * seconds
            api_s, bare_s, used_s = spent_s / (ROUNDS * per_round)
            rows.append(
                {
                    "Readings in a batch": f"{size:,}",
                    "Sensors": sensors,
                    "API, readings/s": f"{size / api_s:,.0f}",
                    "Bare COPY, readings/s": f"{size / bare_s:,.0f}",
                    "Ratio": f"{bare_s / api_s:.2f}",
                    "API, processor ms a batch": f"{used_s * 1000:.1f}",
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main()
