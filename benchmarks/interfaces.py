"""Every page, list endpoint and site command, timed on a running plant. Slowest first.

One section in five is out of range, with an alarm and a job card.
"""

import argparse
import asyncio
import time
from datetime import UTC, datetime, timedelta
from statistics import median
from urllib.parse import urlencode

import httpx
import numpy as np

from benchmarks.rig.plant import section_code
from benchmarks.rig.report import note, print_table
from benchmarks.rig.site import loaded_site, until

TRIES = 5
SECTION = section_code(0)
PAGES = [
    *("/", "/snapshot/", "/wall/", "/conveyors/C0/", "/snapshot/?conveyor=C0", "/alarms/", "/flow/", "/cameras/"),
    *("/inspections/", "/explorer/", "/reports/", "/reports/?span=week", "/replay/", "/imports/", "/healthz"),
    *(f"/sections/{SECTION}/{tab}" for tab in ("", "status/", "surroundings/", "record/", "causes/", "what-if/")),
    *(f"/sections/{SECTION}/{tab}" for tab in ("adjustments/", "model/", "job/")),
    *("/work/", "/work/list.csv", "/work/1/", "/conveyors/C0/belt/", "/alarms/1/", "/alarms/export/"),
    *("/cameras/K1/", "/cameras/K1/calibration/", "/service/section/1/"),
    *(f"/admin/{model}/" for model in ("accounts/user", "plant/area", "plant/bin", "plant/transfer", "jobs/job")),
    *(f"/admin/{model}/" for model in ("cameras/camera", "notifications/delivery", "notifications/receiver")),
    *(f"/admin/{model}/add/" for model in ("accounts/user", "plant/area", "plant/sensor")),
    *(f"/admin/{model}/add/" for model in ("notifications/receiver", "plc/connection", "publishing/mqttpublisher")),
    *(f"/admin/plant/{model}/{page}" for model in ("conveyor", "section", "sensor") for page in ("", "1/change/")),
    "/api/v1/schema/",
]


async def endpoints(client):
    """Each GET in the schema that needs no more than a section, a sensor and a period."""
    now = datetime.now(UTC)
    known = {"sensor": f"{SECTION}-deviation", "start": (now - timedelta(days=1)).isoformat(), "end": now.isoformat()}
    schema = (await client.get("/api/v1/schema/", headers={"Accept": "application/json"})).json()
    for template, methods in schema["paths"].items():
        path = template.replace("sections/{code}", f"sections/{SECTION}").replace("conveyors/{code}", "conveyors/C0")
        path = path.replace("job-cards/{id}", "job-cards/1").replace("alarms/{id}", "alarms/1")
        needed = {given["name"] for given in methods.get("get", {}).get("parameters", []) if given.get("required")}
        if "get" in methods and "{" not in path and needed <= {*known, "code"}:
            yield f"{path}?{urlencode({name: known[name] for name in needed & set(known)})}"


def write_history(rig):
    """Two hours of every sensor."""
    times_s, path = np.arange(7200) + rig.seeded_s.start, rig.site.folder / "history.csv"
    rows = np.c_[times_s, [rig.signals.at(time_s) for time_s in times_s]]
    np.savetxt(path, rows, "%.2f", ",", header=",".join(["time", *rig.signals.codes]), comments="")
    return path


async def measure(sections):
    taken_ms = {}
    async with loaded_site(sections, camera=True) as rig:
        rig.signals.breaching = set(range(0, sections, 5))

        async def has_cards():
            return len((await rig.get("job-cards/?open=true&limit=1000"))["results"]) >= len(rig.signals.breaching)

        note("Each of those out of range has its card" if await until(has_cards, 120, 2) else "Some cards are missing")
        async with httpx.AsyncClient(base_url=rig.site.url, cookies=rig.cookies, timeout=60, trust_env=False) as client:
            for path in PAGES + [path async for path in endpoints(client)]:
                answers = [await client.get(path) for _ in range(TRIES)]
                name = path.partition("?")[0] if path.startswith("/api/") else path
                name += "" if answers[-1].is_success else f" ({answers[-1].status_code})"
                taken_ms[name] = median(answer.elapsed.total_seconds() for answer in answers) * 1000
                note(f"{name}: {taken_ms[name]:,.0f} ms")
        plant = rig.site.folder / "dumped.json"
        plant.write_text(await asyncio.to_thread(rig.site.run, "dump_plant"))
        for command in (
            ["dump_plant"],
            ["load_plant", plant],
            ["ranges", plant],
            ["advise", plant, write_history(rig)],
            ["flow", plant, rig.site.folder / "history.csv", "--show", "tonnes"],
            ["compact"],
            ["backup", rig.site.folder],
        ):
            note(f"beltsite {command[0]}")
            started_s = time.monotonic()
            await asyncio.to_thread(rig.site.run, *command)
            taken_ms[f"beltsite {command[0]}"] = (time.monotonic() - started_s) * 1000
    return taken_ms


async def main(sizes):
    results = {size: await measure(size) for size in sizes}
    largest = results[max(sizes)]
    print_table(
        [
            {"Median ms": f"`{name}`"} | {f"{n} sections": f"{ms.get(name, 0):,.0f}" for n, ms in results.items()}
            for name in sorted(largest, key=largest.get, reverse=True)
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", type=int, nargs="+", default=[10, 500])
    asyncio.run(main(parser.parse_args().sections))
