"""Fixed cameras: running or stopped, and the load, on drawn sites and on every real clip."""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from apps.cameras.engine.camera import FixedCamera
from apps.cameras.engine.meter import Meter
from apps.commissioning.management.commands.measure import read_camera
from apps.imaging.engine.decoding import from_colour
from apps.imaging.engine.sources import open_source
from benchmarks import DATA
from benchmarks.gauges import STOPPED, drawn_sites, site
from benchmarks.rig.camera_sites import film_surface

SETTLED_S = 3  # a stop takes three comparisons, a second apart
# The mosaic's four views of running belts: where each is, and its edges on one row. These clicks are model-labelled.
# The first view's right edge cannot be made out.
MOSAIC = {
    "Pellets": (0, 0, 100, None),
    "Fines": (960, 0, 71, 703),
    "Limestone": (0, 526, 119, 782),
    "Empty": (960, 526, 120, 786),
}


def surfaces(camera, reference, frames, every=1):
    """Each frame's time and surface."""
    meter = Meter(camera, reference)
    return [(frame.time_s, meter.read(frame).surface) for frame in list(frames)[::every]]


def filmed(path, corner=None):
    with open_source(path) as frames:
        for frame in frames:
            part = corner and frame.colour()[corner[1] :, corner[0] :][:526, :960].copy()
            yield replace(from_colour(part), time_s=frame.time_s) if corner else frame


def real_clips():
    """The name, the truth, the camera and the frames of each."""
    real = DATA / "real"
    stopped, running = real / "coal-mine-stopped/output2.ts", real / "coal-mine-running/output55.ts"
    both = FixedCamera(**STOPPED)
    yield "Mine, stopped", "stopped", both, list(filmed(stopped))
    yield "The same, one gauge", "stopped", both.model_copy(update={"gauges": both.gauges[1:]}), list(filmed(stopped))
    for name, file in (("Mine, running", "camera.json"), ("The same, one gauge", "camera-right.json")):
        yield name, "running", read_camera(running.with_name(file)), list(filmed(running))
    for name, (x, y, left, right) in MOSAIC.items():
        gauges = [
            {"side": side, "mark": [edge + step, 330], "edge": [edge, 330], "gap_mm": 60, "centred_gap_mm": 60}
            for side, edge, step in (("left", left, -60), ("right", right, 60))
            if edge
        ]
        camera = FixedCamera(
            belt_width_mm=1.1 * (right - left) if right else 740, reference="the first frame", gauges=gauges
        )
        yield name, "running", camera, list(filmed(real / "plant-mosaic/cbelt.mp4", (x, y)))


def tally(truth, found):
    said = (surface.motion for time_s, surface in found if time_s >= SETTLED_S)
    return Counter("right" if motion == truth else "unknown" if motion == "unknown" else "wrong" for motion in said)


def row(counts):
    return " | ".join(str(counts[result]) for result in ("right", "unknown", "wrong"))


def on_real_clips():
    print("| Real clip | Every frame: right | unknown | wrong | One a second: right | unknown | wrong | Fill, % |")
    print("|---|---|---|---|---|---|---|---|")
    for name, truth, camera, frames in real_clips():
        every, few = (surfaces(camera, frames[0], frames, step) for step in (1, round(1 / frames[1].time_s)))
        fills = [surface.fill_percent for _, surface in every if surface.fill_percent is not None]
        fill = f"{min(fills):.0f} to {max(fills):.0f}" if fills else "none"
        print(f"| {name} | {row(tally(truth, every))} | {row(tally(truth, few))} | {fill} |")


def on_drawn_sites(folders):
    counts, loads, fines, sides = {"running": Counter(), "stopped": Counter()}, [], [], Counter()
    for folder in folders:
        if not (folder / "fines.json").exists():
            film_surface(folder, int(folder.name))
        camera, reference, _ = site(folder)
        found = {truth: surfaces(camera, reference, filmed(folder / f"{truth}.mp4")) for truth in counts}
        for truth, count in counts.items():
            count += tally(truth, found[truth])
        for (_, seen), true in zip(found["running"], json.loads((folder / "loads.json").read_text()), strict=True):
            loads.append((seen.fill_percent, seen.load_offset_mm, *true))
            if seen.load_side in ("left", "right"):
                sides[(seen.load_side == "right") == (true[1] > 0)] += 1
        smooth = (surface.fill_percent for _, surface in surfaces(camera, reference, filmed(folder / "fines.mp4")))
        fines += zip(smooth, json.loads((folder / "fines.json").read_text()), strict=True)
    print(f"\n| {len(folders)} drawn sites, frames | Right | Unknown | Wrong |\n|---|---|---|---|")
    for truth, count in counts.items():
        print(f"| {truth.capitalize()} | {row(count)} |")
    fill, offset_mm, true_fill, true_offset_mm = np.array(loads, float).T
    missed, loaded = np.abs(fill - true_fill), true_fill > 0
    aside = loaded & (np.abs(true_offset_mm) > 30) & np.isfinite(offset_mm)
    print(
        f"\nFill: given for {np.isfinite(fill).mean():.0%} of frames. Within 10 points for "
        f"{np.mean(missed[loaded] < 10):.0%} of loaded frames (median {np.nanmedian(missed[loaded]):.1f}) and "
        f"{np.mean(missed[~loaded] < 10):.0%} of empty ones. The load's middle: median error "
        f"{np.nanmedian(np.abs(offset_mm - true_offset_mm)[loaded]):.0f} mm; on the right side in "
        f"{np.sum(offset_mm[aside] * true_offset_mm[aside] > 0)} of {aside.sum()} loads over 30 mm off centre. "
        f"A side was named for {sides.total()} loads, wrongly for {sides[False]}."
    )
    fill, true_fill = np.array(fines, float).T
    print(
        f"Of {len(fill)} smooth loads, {np.isnan(fill).sum()} gave no fill, {np.sum(fill == 0)} read as empty, and "
        f"{np.sum((fill > 0) & (np.abs(fill - true_fill) < 10))} were within 10 points."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=36, help="how many sites to draw")
    parser.add_argument("--cache", type=Path, help="keep the drawn sites in this folder")
    options = parser.parse_args()
    on_real_clips()
    with tempfile.TemporaryDirectory() as name:
        on_drawn_sites(drawn_sites(options.cache or Path(name), options.sites))


if __name__ == "__main__":
    main()
