"""The demo's second start and its memory, and the time from a reading to a real browser's screen with 20 sections."""

import argparse
import asyncio
import tempfile
import time

from benchmarks.rig import usage
from benchmarks.rig.plant import section_code
from benchmarks.rig.report import note, percentiles, print_table
from benchmarks.rig.screens import delays_to_screen_ms
from benchmarks.rig.site import loaded_site
from tests.running_site import RunningSite

SECTIONS = 20
STARTS = 3


def timed_start(site):
    started_s = time.monotonic()
    site.start()
    return time.monotonic() - started_s


def demo(seconds):
    with tempfile.TemporaryDirectory(prefix="beltsite-benchmark-") as folder:
        site, peak_mb, again_s = RunningSite(folder, demo=True), 0, []
        try:
            first_s = timed_start(site)
            # The demo's models train meanwhile, which is when it is largest.
            for _ in range(seconds // 2):
                time.sleep(2)
                peak_mb = max(peak_mb, usage.memory_mb(site).total())
            for _ in range(STARTS):
                site.stop()
                again_s.append(timed_start(site))
        finally:
            site.stop()
    return {
        "First start of the demo, servers already fetched": f"{first_s:.1f} s",
        "Later starts": ", ".join(f"{took_s:.1f} s" for took_s in again_s),
        f"The demo's peak memory in its first {seconds} s, all processes": f"{peak_mb:,.0f} MB",
    }


async def reading_to_screen(seconds):
    figures = {}
    async with loaded_site(SECTIONS) as rig:
        for name, path, shown in (("site", "/", SECTIONS), ("section", f"/sections/{section_code(0)}/", 1)):
            delays_ms = await delays_to_screen_ms(rig, path, seconds)
            counted = f"{len(delays_ms)} of about {shown * seconds} readings"
            figures[f"Reading to the {name} page: median / p95 / p99 / worst"] = (
                f"{percentiles(delays_ms)} ms, {counted}"
            )
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="for which the demo, and then each page, is watched")
    seconds = parser.parse_args().seconds
    note("Starting the demo")
    figures = demo(seconds) | asyncio.run(reading_to_screen(seconds))
    print_table([{"Measure": name, "Result": value} for name, value in figures.items()])
