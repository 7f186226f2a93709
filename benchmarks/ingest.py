"""Readings through the HTTP API in batches of 5,000, against a bare COPY with the same conflict rule."""

import json
import time
from datetime import UTC, datetime

import numpy as np

from benchmarks.rig.stored_site import processor_s, stored_site

BATCH = 5_000
BATCHES = 30
ROUNDS = 3

# COPY itself has no conflict rule, so the bare way goes through a temporary table.
TABLES = """
    CREATE TABLE bare (time timestamptz, value float8, sensor_id integer, PRIMARY KEY (sensor_id, time));
    CREATE TEMPORARY TABLE arriving (LIKE bare) ON COMMIT DELETE ROWS
"""


def batch(codes, first_s, random):
    seconds = range(first_s, first_s + BATCH // len(codes))
    times = [datetime.fromtimestamp(second, UTC).isoformat() for second in seconds]
    values = iter(random.normal(0, 10, BATCH).round(2).tolist())
    return [{"sensor": code, "time": moment, "value": next(values)} for moment in times for code in codes]


def post(site, body):
    answer = site.api.post("readings/", content=body, headers={"Content-Type": "application/json"})
    assert answer.json()["stored"] == BATCH, answer.text


def copy(database, text):
    with database.transaction(), database.cursor() as cursor:
        with cursor.copy("COPY arriving FROM STDIN") as stream:
            stream.write(text)
        assert cursor.execute("INSERT INTO bare SELECT * FROM arriving ON CONFLICT DO NOTHING").rowcount == BATCH


def main():
    random, next_s = np.random.default_rng(0), int(time.time()) - 20 * 86_400
    print("| Sensors in a batch | API, readings/s | Bare COPY, readings/s | Ratio | API per processor second |")
    print("|---|---|---|---|---|")
    with stored_site(conveyors=167) as (site, database, ids):
        database.execute(TABLES)
        for sensors in (1, 20, 500):
            codes, spent_s = list(ids)[:sensors], np.zeros(3)
            for _ in range(ROUNDS):
                seconds = BATCH // sensors
                batches = [batch(codes, next_s + index * seconds, random) for index in range(BATCHES // ROUNDS)]
                next_s += len(batches) * seconds
                # Both sides get their bytes ready-made, and take turns, so that they meet the same machine.
                bodies = [json.dumps(rows).encode() for rows in batches]
                texts = ["".join(f"{r['time']}\t{r['value']}\t{ids[r['sensor']]}\n" for r in rows) for rows in batches]
                site.api.get("readings/", params={"sensor": codes[0], "limit": 1})
                used_s, started_s = processor_s(site, "web", "postgres"), time.perf_counter()
                for body in bodies:
                    post(site, body)
                spent_s[0] += time.perf_counter() - started_s
                spent_s[2] += processor_s(site, "web", "postgres") - used_s
                started_s = time.perf_counter()
                for text in texts:
                    copy(database, text)
                spent_s[1] += time.perf_counter() - started_s
            api, bare, per_processor = BATCH * BATCHES / spent_s
            print(f"| {sensors} | {api:,.0f} | {bare:,.0f} | {api / bare:.2f} | {per_processor:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
