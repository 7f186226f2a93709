"""Many 1080p H.264 cameras on one site: gaps between readings, kicks found, and the times of pages and alarms.

python -m benchmarks.many_cameras [--cameras 100] [--seconds 60] [--kicking 5] [--near 0] [--key-every 25]

The stand-in cameras are one process that sends RTP packets encoded beforehand, each camera at its own phase. `kicking`
belts swing past their limit for 2 s in every 12, and `near` belts stay near their warning level. The clips are drawn.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import psutil

from benchmarks.rig import rtp_cameras
from benchmarks.streams import add_cameras, processor_s
from tests import plants
from tests.running_site import RunningSite, eventually

LIMIT_MM = 60
KICK_EVERY_S, KICK_S, KICK_MM = 12, 2, 70
BELTS = {
    "calm": (4, lambda time_s: 8 * np.sin(np.pi * time_s / 2)),
    "near": (4, lambda time_s: 44 + 2 * np.sin(np.pi * time_s / 2)),
    # Its peak lies midway between two key frames, where it is hardest to find.
    "kicking": (
        KICK_EVERY_S,
        lambda time_s: KICK_MM * max(np.sin(np.pi * np.clip((time_s - 5.5) / KICK_S, 0, 1)), 0) ** 2,
    ),
}


def readings(site, code, start_s, end_s):
    bounds = {
        name: datetime.fromtimestamp(at_s, UTC).isoformat() for name, at_s in (("start", start_s), ("end", end_s))
    }
    page, rows = site.api.get("readings/", params={"sensor": f"{code}-deviation", "limit": 1000, **bounds}).json(), []
    while rows.extend(page["results"]) or page["next"]:
        page = site.api.get(page["next"]).json()
    return np.array([(datetime.fromisoformat(row["time"]).timestamp(), row["value"]) for row in rows]).reshape(-1, 2).T


def kicks_found(time_s, deviation_mm):
    """Those with at least two readings beyond the limit, which the alarm rules need."""
    beyond_s = time_s[deviation_mm > LIMIT_MM]
    return sum(len(kick) > 1 for kick in np.split(beyond_s, np.flatnonzero(np.diff(beyond_s) > KICK_S) + 1))


def timed(action):
    started_s = time.monotonic()
    action()
    return time.monotonic() - started_s


def visit(site, until_s):
    """Seconds for the site's status and for the list of cameras."""
    times_s = []
    while time.time() < until_s:
        times_s.append(
            [timed(lambda path=path: site.api.get(path).raise_for_status()) for path in ("status/", "cameras/")]
        )
        time.sleep(2)
    return np.array(times_s)


def ages_s(site, codes, until_s):
    """Of each camera's newest reading that has been assessed, every 2 s."""
    found = []
    while time.time() < until_s:
        rows, now_s = site.api.get("status/").json()["results"], time.time()
        found += [now_s - datetime.fromisoformat(row["time"]).timestamp() for row in rows if row["section"] in codes]
        time.sleep(2)
    return found


def alarm_delays_s(site, codes, until_s):
    """From posting the reading that completes a critical alarm's on-delay, until the API lists that alarm."""
    delays_s = []
    for code in codes:
        if time.time() < until_s:
            site.post(f"{code}-deviation", [90, 91, 92, 93, 94])
            query = {"section": f"{code}-curve", "kind": "deviation"}
            delays_s.append(
                timed(lambda q=query: eventually(lambda: site.api.get("alarms/", params=q).json()["results"]))
            )
            time.sleep(max((until_s - time.time()) / (len(codes) - len(delays_s) + 1), 0))
    return delays_s


def measure(site, belts, others, seconds, sender):
    worker = psutil.Process(site.pid("streams"))
    start_s, used_s, sent_s = time.time(), processor_s(worker), processor_s(sender)
    psutil.cpu_percent()
    with ThreadPoolExecutor(3) as pool:
        pages = pool.submit(visit, site, start_s + seconds)
        ages = pool.submit(ages_s, site, {f"{code}-curve" for code in belts}, start_s + seconds)
        alarms = pool.submit(alarm_delays_s, site, others, start_s + seconds)
    end_s, busy = time.time(), psutil.cpu_percent()
    cores = (processor_s(worker) - used_s) / (end_s - start_s), (processor_s(sender) - sent_s) / (end_s - start_s)
    memory_mb = sum(process.memory_info().rss for process in (worker, *worker.children())) / 1e6
    time.sleep(3)
    series = {code: readings(site, code, start_s, end_s) for code in belts}
    gaps_s = [np.diff([start_s, *time_s, end_s]) for time_s, _ in series.values()]
    found = [kicks_found(*series[code]) for code, belt in belts.items() if belt == "kicking"]
    count = "from django.db import connection as c; q = c.cursor(); q.execute('select sum(numbackends) from pg_stat_database'); print(*q.fetchone())"  # noqa: E501
    behind = site.api.get("alarms/", params={"kind": "cameras_behind"}).json()["results"]
    return {
        "Cameras with a gap over 2 s; longest": f"{sum(g.max() > 2 for g in gaps_s)}; {max(map(max, gaps_s)):.2f} s",
        "Readings a second of the slowest camera": f"{min(map(len, gaps_s)) / (end_s - start_s):.2f}",
        "Newest reading's age: median, p95, worst": f"{np.percentile(ages.result(), [50, 95, 100]).round(1)} s",
        "Kicks found on each kicking belt": f"{found}, of {(end_s - start_s) / KICK_EVERY_S:.1f}",
        "Site status, list of cameras: median (worst)": ", ".join(
            f"{np.median(each) * 1000:.0f} ({each.max() * 1000:.0f}) ms" for each in pages.result().T
        ),
        "Reading to alarm: median (worst)": f"{np.median(alarms.result()):.2f} ({max(alarms.result()):.2f}) s",
        "Cores: cameras' processes, stand-ins; the machine": f"{cores[0]:.2f}, {cores[1]:.2f}; {busy:.0f}% busy",
        "Memory of the streams worker with its processes": f"{memory_mb:,.0f} MB",
        "Database connections of the whole site": site.run("shell", "-v0", "-c", count).strip(),
        "Says that it is behind": json.dumps([f"{alarm['message']} {alarm['advice']}" for alarm in behind]),
    }


def main(cameras, seconds, kicking, near, key_every):
    kinds = (["kicking"] * kicking + ["near"] * near + ["calm"] * cameras)[:cameras]
    # Spread out, so that no one process has all the busy cameras.
    belts = {f"M{number}": str(kind) for number, kind in enumerate(np.random.default_rng(0).permutation(kinds))}
    others = [f"P{number}" for number in range(5)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clips = {kind: rtp_cameras.encode(*BELTS[kind], key_every) for kind in set(kinds)}
        rtp_cameras.write_camera_file(folder)
        listener = rtp_cameras.listen()
        sender = multiprocessing.Process(target=rtp_cameras.serve, args=[listener, clips], daemon=True)
        sender.start()
        with RunningSite(name) as site:
            site.load(plants.joined(*map(plants.curve_plant, [*belts, *others])))
            port = listener.getsockname()[1]
            add_cameras(site, folder, {code: f"rtsp://127.0.0.1:{port}/{kind}" for code, kind in belts.items()})
            added_s = time.monotonic()
            for code in belts:
                eventually(lambda code=code: readings(site, code, time.time() - 5, time.time()).size, 300, every_s=1)
            started = {"All give readings after": f"{time.monotonic() - added_s:.0f} s"}
            time.sleep(20)  # each section gains its camera's further sensors
            figures = started | measure(site, belts, others, seconds, psutil.Process(sender.pid))
        sender.terminate()
    print(f"| {cameras} cameras, {kicking} kicking and {near} near a level, {seconds} s | |\n|---|---|")
    print("\n".join(f"| {name} | {value} |" for name, value in figures.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"cameras": 100, "seconds": 60, "kicking": 5, "near": 0, "key-every": 25}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    main(**vars(parser.parse_args()))
