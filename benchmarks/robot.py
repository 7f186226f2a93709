"""The inspection robot: accuracy against the paper's stages, the detector's misses, and speed.

All runs are simulated.
"""

import argparse
import time
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import TypeAdapter

from apps.common.engine.documents import read_document
from apps.imaging.engine.decoding import decode_picture
from apps.imaging.engine.sources import read_picture
from apps.inspections.engine.camera import RobotCamera
from apps.inspections.engine.drawing.pictures import drive
from apps.inspections.engine.drawing.sites import random_site
from apps.inspections.engine.geometry import Side
from apps.inspections.engine.learning.labels import find_labelled, score
from apps.inspections.engine.reader import RobotReader
from apps.inspections.engine.weights import shipped
from benchmarks import DATA
from benchmarks.rig.paper_reader import PaperReader

RUNS, BANKED = ("robot-a", "robot-b"), "robot-banked"


@dataclass(frozen=True)
class Case:
    camera: RobotCamera
    jpeg: bytes
    deviation_mm: float  # NaN where the view is blocked

    def pixels(self):
        return decode_picture(self.jpeg, "").colour()


class NearOnly(RobotReader):
    """As if the other idler were hidden."""

    side = Side.NEAR

    def _examine(self, picture, detection, middle):
        return super()._examine(picture, detection, middle) if detection.side is self.side else None


class FarOnly(NearOnly):
    side = Side.FAR


READERS = {"Beltsite": RobotReader, "The paper's": PaperReader, "Near idler alone": NearOnly, "Far alone": FarOnly}


def shared_run(name):
    folder = DATA / ("survey" if name == BANKED else "rendered") / name
    camera = read_document(folder / "camera.json", TypeAdapter(RobotCamera))
    truth = np.genfromtxt(folder / "truth.csv", delimiter=",", skip_header=1)[:, 1]
    files = sorted((folder / "images").iterdir())
    return [Case(camera, file.read_bytes(), deviation_mm) for file, deviation_mm in zip(files, truth, strict=True)]


def drawn_sites(count, most_bank_deg=0):
    """One picture at each of many sites that training never drew. The camera file is always the level one."""
    rng, cases = np.random.default_rng(2024), []
    for index in range(count):
        site = random_site(rng)
        bank_deg = most_bank_deg * (2 * index / max(count - 1, 1) - 1)
        shot = next(drive(site, [rng.uniform(-0.05, 0.05) * site.rig.belt_width_mm], index, bank_deg))
        cases.append(Case(site.camera_file(), cv2.imencode(".jpg", shot.pixels)[1].tobytes(), shot.deviation_mm))
    return cases


def accuracy(name, cases):
    truth = np.array([case.deviation_mm for case in cases])
    visible = np.isfinite(truth)
    for label, kind in READERS.items():
        readers, found, times_s = {camera: kind(camera) for camera in {case.camera for case in cases}}, [], []
        for case in cases:
            start_s = time.process_time()
            found.append(readers[case.camera].read(decode_picture(case.jpeg, "")).deviation_mm)
            times_s.append(time.process_time() - start_s)
        read, errors = np.isfinite(np.array(found, float)), np.abs(np.array(found, float) - truth)
        print(
            f"| {name} | {label} | {np.sqrt(np.nanmean(errors**2)):.2f} | {np.nanmax(errors):.1f} "
            f"| {read[visible].sum()} of {visible.sum()} | {read[~visible].sum()} of {(~visible).sum()} "
            f"| {1000 * np.median(times_s):.1f} |"
        )


def wrong_camera_files(name, cases):
    """The shared runs' camera files give no `picture_size`."""
    camera, truth = cases[0].camera, np.array([case.deviation_mm for case in cases])
    trials = [(f"Wing roll given {mm:+} mm", {"wing_roll_mm": camera.wing_roll_mm + mm}, 1) for mm in (-10, 10)]
    trials += [(f"Pictures scaled by {zoom}", {}, zoom) for zoom in (0.8, 0.9, 0.97, 1.03, 1.1, 1.5)]
    for label, change, zoom in trials:
        reader = RobotReader(camera.model_copy(update=change))
        pictures = (cv2.resize(case.pixels(), None, fx=zoom, fy=zoom) for case in cases)
        errors = np.abs(np.array([reader.measure(picture).deviation_mm for picture in pictures], float) - truth)
        read = errors[np.isfinite(errors)]
        worst = f"{read.max():.1f}" if read.size else ""
        print(f"| {name} | {label} | {read.size} of {np.isfinite(truth).sum()} | {worst} |")


def real_photographs():
    """None is from a robot. They are read with another camera's file, to see what passes the checks."""
    reader = RobotReader(shared_run(RUNS[0])[0].camera)
    print("\n| Real photographs | Pictures | Detections | Readings |\n|---|---|---|---|")
    for folder in ("side-views", "along-views", "lab-rig", "steelworks"):
        files = [file for file in (DATA / "real" / folder).rglob("*") if file.suffix in (".jpg", ".png")]
        pictures = [read_picture(file).colour() for file in files]
        detections = sum(len(shipped().detector.detect(picture)) for picture in pictures)
        readings = sum(reader.measure(cv2.resize(picture, (1280, 960))).status == "ok" for picture in pictures)
        print(f"| {folder} | {len(files)} | {detections} | {readings} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=80)
    sites = parser.parse_args().sites
    runs = RUNS if DATA.is_dir() else ()
    print("| Run | Edge and tip | RMSE, mm | Worst, mm | Visible, read | Blocked, read | ms a picture |")
    print("|---|---|---|---|---|---|---|")
    for name in runs and (*runs, BANKED):
        accuracy(name, shared_run(name))
    accuracy(f"{sites} drawn sites", drawn_sites(sites))
    accuracy(f"{sites} drawn sites, banked up to 6°", drawn_sites(sites, 6))
    if runs:
        print("\n| Run | Idler | Labelled | Precision | Recall | Recall at IoU 0.3 |\n|---|---|---|---|---|---|")
        for name in runs:
            samples = [file.load() for file in find_labelled(DATA / "rendered" / name)]
            for s, loose in zip(*(score(shipped().detector, samples, iou) for iou in (0.5, 0.3)), strict=True):
                shares = " | ".join(f"{share:.3f}" for share in (s.precision, s.recall, loose.recall))
                print(f"| {name} | {s.side.name.lower()} | {s.labelled} | {shares} |")
        print("\n| Run | Mistake | Visible, read | Worst, mm |\n|---|---|---|---|")
        for name in runs:
            wrong_camera_files(name, shared_run(name))
        real_photographs()


if __name__ == "__main__":
    main()
