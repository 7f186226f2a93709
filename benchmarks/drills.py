"""Fault drills on the real stack, under load, watched through a real browser. Exits 1 if any check fails.

In each drill a section leaves its correctable range just as the fault strikes, both job workers are busy, and old
readings are due to be compacted. A live camera reads one section, and all three outputs for SCADA are on.
"""

import argparse
import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import time
from functools import partial

import httpx
import psutil

from beltsite.launcher.parts import PARTS, WORKERS
from benchmarks.rig import audit, conditions, slow_jobs
from benchmarks.rig.outputs import OUTPUTS, Outputs
from benchmarks.rig.plant import SECTIONS_EACH, SPEED_MPS, position_m, section_code
from benchmarks.rig.report import note, print_table
from benchmarks.rig.site import loaded_site, until

ALLOWED_S = 30
# Longer than it takes to notice a silent worker or sensor.
OUTAGE_S = 18
STEP_S = 3600
# Within the stored history, and whole, so that new readings fall on the very times of old ones.
SHORT_STEP_S = 300
AT_ONCE = 5
# These leave a gap in the feeds, so the load at a section is unknown until new material has travelled there.
# Its forecast is "same as now" meanwhile, and says so.
GAP_S = dict.fromkeys(("clock-back", "clock-forward"), position_m(SECTIONS_EACH - 1) / SPEED_MPS)


@contextlib.asynccontextmanager
async def kill(part, rig):
    """The supervisor is paused meanwhile, or the part would be back too soon to be missed."""
    rig.site.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(rig.site.pid(part), signal.SIGKILL)
        yield
    finally:
        rig.site.process.send_signal(signal.SIGCONT)


@contextlib.asynccontextmanager
async def kill_cameras(rig):
    [group] = psutil.Process(rig.site.pid("streams")).children()
    group.kill()
    yield


@contextlib.asynccontextmanager
async def kill_everything(rig):
    supervisor = psutil.Process(rig.site.process.pid)
    supervisor.suspend()
    for process in (*supervisor.children(recursive=True), supervisor):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    rig.site.process.wait()
    yield
    await asyncio.to_thread(rig.site.start)


@contextlib.asynccontextmanager
async def step_clock(step_s, rig):
    """The senders' clocks follow, as they do when a plant's time server is corrected."""
    rig.senders.offset_s += step_s
    conditions.set_clock(rig.site, rig.senders.offset_s)
    yield


@contextlib.asynccontextmanager
async def fill_store(rig):
    with conditions.full_store(rig.site):
        rig.signals.breaching.add(rig.signals.filmed)
        yield


@contextlib.asynccontextmanager
async def double_workers(rig):
    start = partial(subprocess.Popen, env=rig.site.environment, stdin=subprocess.DEVNULL)
    second = {part: start([*rig.site.command, "serve", part]) for part in (*WORKERS, "scheduler")}
    try:
        await asyncio.sleep(OUTAGE_S)
        live = [psutil.Process(second["live"].pid), psutil.Process(rig.site.pid("live"))]
        for process in live:
            process.cpu_percent()
        yield
        shares = [process.cpu_percent() for process in live]
        note(f"The two live workers used {shares[0]:.0f}% and {shares[1]:.0f}% of a core")
        assert min(shares) > max(shares) / 10, "one live worker did all the work"
    finally:
        for process in second.values():
            process.kill()
            process.wait()


DRILLS = {
    **{part: partial(kill, part) for part in (*PARTS, "valkey", "postgres")},
    "cameras": kill_cameras,
    "everything": kill_everything,
    "two-sets": double_workers,
    "full-store": fill_store,
    "clock-repeat": partial(step_clock, -SHORT_STEP_S),
    "clock-back": partial(step_clock, -STEP_S),
    "clock-forward": partial(step_clock, 2 * STEP_S),
}
# Nothing stays out of order during these, so the page has nothing to say.
HARMLESS = ("cameras", "two-sets", "clock-repeat", "clock-back", "clock-forward")


def breach(rig, count):
    first = len(rig.signals.breaching)
    rig.signals.breaching |= set(range(first, first + count))


async def unwell(rig, page, jobs):
    """What is not yet as it should be."""
    breaching, sections = len(rig.signals.breaching), rig.signals.sections
    try:
        faults = (await rig.get(f"{rig.site.url}/healthz"))["faults"]
        states = [(await rig.get(f"jobs/{job}/"))["state"] for job in jobs]
    except httpx.HTTPError:
        return ["the site does not answer"]
    tiles = [await page.locator(f".tile[data-state={state}]").count() for state in ("warning", "normal")]
    tags = [rig.tag_states().count(state) for state in ("warning", "normal")]
    checks = {
        f"faults {list(faults)}": not faults,
        "a banner": not await page.locator("#banner").is_visible(),
        f"{tiles} warning and normal tiles": tiles == [breaching, sections - breaching],
        f"{tags} warning and normal tags": tags == [breaching, sections - breaching],
        "no OPC UA server": await rig.outputs.is_listening(),
        f"jobs {states}": set(states) <= {"done"},
        "a missing alarm": len(audit.deviation_alarms(rig)) >= breaching,
        "a waiting delivery": not audit.deliveries(rig)[1],
    }
    return [fault for fault, fine in checks.items() if not fine]


async def recover(rig, page, jobs=()):
    """What is still wrong once all is well, or once there is no point in waiting."""
    faults = []

    async def is_well():
        faults[:] = await unwell(rig, page, jobs)
        return not faults

    await until(is_well, 3 * ALLOWED_S)
    return faults


async def slow(rig, call):
    code = f"import {slow_jobs.__name__} as slow; slow.{call}"
    return (await asyncio.to_thread(rig.site.run, "shell", "-v0", "-c", code)).split()


async def drill(number, name, rig, page):
    note(f"Drill: {name}")
    jobs, said = await slow(rig, f"add_old_readings({number}); slow.start()"), ""
    async with DRILLS[name](rig):
        breach(rig, AT_ONCE if name == "two-sets" else 1)
        for _ in range(2 if name.startswith("clock") else OUTAGE_S):
            await asyncio.sleep(1)
            if await page.locator("#banner").is_visible():
                said = await page.locator("#banner").inner_text()
        returned_s = time.monotonic()
    faults = await recover(rig, page, jobs)
    took_s = time.monotonic() - returned_s
    await until(rig.all_modelled, 6 * ALLOWED_S)
    models_s = time.monotonic() - returned_s

    sent, lost, doubled = audit.readings(rig)
    old_lost, old_doubled = map(int, await slow(rig, f"count_old_readings({number + 1})"))
    events, undelivered, redelivered = audit.deliveries(rig)
    # The first section's alarm was acknowledged before the drills, and must stay as it was.
    wanted = [(section_code(number), True, number == 0, 1) for number in rig.signals.breaching]
    alarms = audit.deviation_alarms(rig)
    checks = {
        "the page said nothing": said or name in HARMLESS,
        "too slow": took_s <= ALLOWED_S,
        "models": models_s <= ALLOWED_S + GAP_S.get(name, 0),
        "readings": not (lost or doubled),
        "old readings": not (old_lost or old_doubled),
        f"alarms {sorted(set(alarms) ^ set(wanted))}": sorted(alarms) == sorted(wanted),
        "deliveries": not (undelivered or redelivered),
    }
    faults += [fault for fault, fine in checks.items() if not fine]
    row = {
        "Drill": name,
        "The page said": said or "-",
        "All well after": f"{took_s:.0f} s",
        "Models in use after": f"{models_s:.0f} s",
        "Readings so far / lost / doubled": f"{sent:,} / {lost} / {doubled}",
        "Alarms due / found": f"{len(wanted)} / {len(alarms)}",
        "Events / undelivered / doubled": f"{events} / {undelivered} / {redelivered}",
        "Result": "FAILED: " + ", ".join(faults) if faults else "passed",
    }
    note(" | ".join(row.values()))
    return row


@contextlib.asynccontextmanager
async def publishing(rig):
    with Outputs(rig.site) as rig.outputs, rig.outputs.subscribed() as rig.tag_states:
        await rig.outputs.switch_on(OUTPUTS)
        yield


async def run(names, sections, before_start=None):
    if not names:
        return []
    async with (
        loaded_site(sections, camera=True, before_start=before_start) as rig,
        rig.page("/") as page,
        publishing(rig),
    ):
        breach(rig, 1)
        await recover(rig, page)
        [alarm] = (await rig.get(f"alarms/?section={section_code(0)}"))["results"]
        (await rig.api.post(f"alarms/{alarm['id']}/acknowledge/", json={})).raise_for_status()
        rows = [await drill(number, name, rig, page) for number, name in enumerate(names)]
        repeats = sum(rig.neighbour.webhook_ids.values()) - len(rig.neighbour.webhook_ids)
        note(f"{repeats} webhooks came again under the same id, which tells a receiver to ignore them")
        return rows


async def main(names, sections):
    clock, store = (
        [name for name in names if name.startswith("clock")],
        [name for name in names if name == "full-store"],
    )
    rows = await run([name for name in names if name not in clock + store], sections)
    if store and not conditions.may_mount():
        note("Left out full-store, which needs root for a mount namespace")
    else:
        rows += await run(store, sections, conditions.give_small_store)
    if clock and not conditions.find_libfaketime():
        note("Left out the clock steps, which need the libfaketime package")
    else:
        rows += await run(clock, sections, conditions.give_own_clock)
    if rows:
        print(f"{sections} simulated sections at 1 Hz; each outage lasts {OUTAGE_S} s.\n")
        print_table(rows)
    return bool(rows) and all(row["Result"] == "passed" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drills", nargs="*", metavar="DRILL", help=f"of {', '.join(DRILLS)} (default: all)")
    parser.add_argument("--sections", type=int, default=20)
    options = parser.parse_args()
    if set(options.drills) - set(DRILLS) or options.sections < len(options.drills or DRILLS) + AT_ONCE:
        parser.error(f"choose among the listed drills, with {AT_ONCE} more sections than drills")
    sys.exit(0 if asyncio.run(main(options.drills or list(DRILLS), options.sections)) else 1)
