"""Bytes on disk for a reading, and the processor time of reading and writing, before and after compaction.

The readings are simulated. A compaction is killed part-way, and every reading is then compared with what was stored.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from datetime import UTC

import numpy as np
import psutil
from django.db import connection

from benchmarks.rig.database import empty_database
from tests import plants

DAY_S = 86_400
STEP_READINGS = 50_000
MANY = 100


def swinging_mm(random, time_s):
    """A belt that drifts, swings once a revolution, and is measured with 1 mm of noise."""
    drift_mm = 15 * np.sin(time_s / 40_000 + random.uniform(0, 6))
    return drift_mm + 4 * np.sin(time_s / random.uniform(8, 30)) + random.normal(0, 1, len(time_s))


def jittered(random, count, period_s):
    return period_s * np.arange(count) + random.integers(0, 50, count) / 1000


def two_decimals(random, time_s):
    return swinging_mm(random, time_s).round(2)


# The times from the start, for about this many readings, and their values. The first kind is the target's.
KINDS = {
    "Each second, two decimals": (lambda random, count: jittered(random, count, 1), two_decimals),
    "Each second, two decimals of white noise over ±300": (
        lambda random, count: jittered(random, count, 1),
        lambda random, time_s: random.uniform(-300, 300, len(time_s)).round(2),
    ),
    "Each second, a PLC's 32-bit REAL": (
        lambda random, count: jittered(random, count, 1),
        lambda random, time_s: swinging_mm(random, time_s).astype(np.float32),
    ),
    "Each second, 64-bit floats at microsecond times": (
        lambda random, count: np.arange(count) + random.uniform(0, 0.05, count).round(6),
        swinging_mm,
    ),
    "Each minute, two decimals": (lambda random, count: jittered(random, count, 60), two_decimals),
    "On change, two minutes apart on average, two decimals": (
        lambda random, count: (random.exponential(120, count) + 0.01).cumsum().round(3),
        two_decimals,
    ),
}


def fill(random, sensor_ids, kind, count, end_s):
    """The sensors' rows lie among each other in time order, as those of a running site do."""
    from apps.readings import rollups
    from apps.readings.store import store_readings

    times_of, values_of = KINDS[kind]
    times = [times_of(random, count) for _ in sensor_ids]
    times = [np.round(end_s - max(own[-1] for own in times) // 1 - 1 + own, 6) for own in times]
    sent = {pk: (own, values_of(random, own).astype(float)) for pk, own in zip(sensor_ids, times, strict=True)}
    ids, (time_s, values) = np.repeat(sensor_ids, count), np.concatenate(list(sent.values()), axis=1)
    for rows in np.array_split(time_s.argsort(), max(1, len(ids) // STEP_READINGS)):
        assert store_readings(ids[rows], time_s[rows], values[rows], live=False).added == len(rows)
        rollups.fold()
    execute("VACUUM ANALYZE")
    return sent


def execute(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def processor_s():
    """Of this process and of its PostgreSQL backend."""
    return time.process_time() + sum(psutil.Process(connection.connection.info.backend_pid).cpu_times()[:2])


def compact_with_a_kill():
    from apps.readings.models.readings import Block

    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "beltsite.settings"}
    with subprocess.Popen([sys.executable, "-m", "beltsite", "compact"], env=environment) as process:
        while not Block.objects.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def compact():
    from apps.readings import compaction

    with compaction.routine_paused():
        started_s = processor_s()
        return sum(compaction.compact()) / (processor_s() - started_s)


def empty():
    from apps.readings.partitions import BLOCKS, ROWS, partitions

    for partition in partitions(ROWS) + partitions(BLOCKS):
        execute(f"DROP TABLE {partition.name}")
    execute("TRUNCATE readings_rollup, readings_pendingminute, readings_latestreading")


def measure_sizes(random, sensor_ids, readings, end_s):
    from apps.readings import queries, reclaiming

    print("| Readings | Bytes before | Bytes after | Compacted in a processor second | Exact after a kill |")
    print("|---|---|---|---|---|")
    for kind in KINDS:
        sent = fill(random, sensor_ids, kind, readings // len(sensor_ids), end_s)
        before = reclaiming.history_bytes() / readings
        compact_with_a_kill()
        rate, found = compact(), queries.between(sensor_ids, 0, end_s)
        exact = all(np.array_equal(sent[pk], (found[pk].time_s, found[pk].value)) for pk in sensor_ids)
        after = reclaiming.history_bytes() / readings
        print(f"| {kind} | {before:.0f} | {after:.2f} | {rate:,.0f} | {'yes' if exact else 'NO'} |", flush=True)
        empty()


def uses(sent, many):
    """Each takes the time at which its period ends."""
    from apps.common.times import at
    from apps.plant.models import Sensor
    from apps.readings import export, held, queries
    from apps.readings.series import series, summaries
    from apps.readings.store import store_readings

    [(pk, (time_s, _))] = sent.items()
    sensor = Sensor.objects.get(pk=pk)

    def resend(end_s):
        store_readings(pk, *(column[: time_s.searchsorted(end_s)][-1000:] for column in sent[pk]), live=False)

    def shift(end_s):
        return end_s // 900 * 900 + np.arange(-8 * 3600, 1, 900)

    return {
        "Chart of an hour": lambda end_s: series([pk], end_s - 3600, end_s),
        "Chart of a day": lambda end_s: series([pk], end_s - DAY_S, end_s),
        "Chart of a week": lambda end_s: series([pk], end_s - 7 * DAY_S, end_s),
        "Chart of a month": lambda end_s: series([pk], end_s - 30 * DAY_S, end_s),
        "A day's readings, as for replay or training": lambda end_s: held.with_holds([pk], end_s - DAY_S, end_s),
        "Export of an hour": lambda end_s: list(export.reading_rows([sensor], at(end_s - 3600), at(end_s), UTC)),
        "A minute's readings": lambda end_s: queries.between([pk], end_s - 60, end_s),
        f"A shift's quarter hours, {MANY} sensors at one a minute": lambda end_s: summaries(many, shift(end_s)),
        f"A day's readings of those {MANY}": lambda end_s: queries.between(many, end_s - DAY_S, end_s),
        "A late reading": lambda end_s: store_readings(pk, end_s - time.time() % 1, 1, live=False),
        "A resend of 1,000": resend,
    }


def cost_ms(use, ends_s):
    use(ends_s[0])
    started_s, runs = processor_s(), 0
    while runs < 3 or processor_s() - started_s < 0.3:
        use(ends_s[runs % len(ends_s)])
        runs += 1
    return 1000 * (processor_s() - started_s) / runs


def measure_times(random, sensor_ids, readings, end_s):
    fast, slow = "Each second, two decimals", "Each minute, two decimals"
    sent = fill(random, sensor_ids[:1], fast, readings, end_s)
    fill(random, sensor_ids[1:], slow, 3 * 1440, end_s)
    work, ends_s = uses(sent, sensor_ids[1:]), (end_s - random.uniform(0, DAY_S, 50)).tolist()
    before = {name: cost_ms(use, ends_s) for name, use in work.items()}
    compact()
    print("\n| Processor time | Rows, ms | Compacted, ms | Ratio |\n|---|---|---|---|")
    for name, use in work.items():
        after = cost_ms(use, ends_s)
        print(f"| {name} | {before[name]:.1f} | {after:.1f} | {after / before[name]:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", type=float, default=0.7, help="readings of each kind")
    parser.add_argument("--only", choices=["sizes", "times"])
    options = parser.parse_args()
    with empty_database():
        stored = plants.load(plants.joined(*(plants.curve_plant(f"B{number}") for number in range(1 + MANY))))
        sensor_ids = [pk for code, pk in stored.sensor_ids.items() if code.endswith("deviation")]
        random, end_s, readings = np.random.default_rng(21), (time.time() // DAY_S - 3) * DAY_S, options.million * 1e6
        if options.only != "times":
            measure_sizes(random, sensor_ids[:10], int(readings), end_s)
        if options.only != "sizes":
            measure_times(random, sensor_ids, int(readings), end_s)


if __name__ == "__main__":
    main()
