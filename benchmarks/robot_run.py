"""A long robot run through a real site: posted to the API, measured by Celery, with the worker's memory watched."""

import argparse
import tempfile
import time

import psutil

from benchmarks.robot import drawn_sites
from tests.plants import curve_plant
from tests.running_site import RunningSite

BATCH = 50


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=1000)
    count = parser.parse_args().pictures
    (case,) = drawn_sites(1)
    with tempfile.TemporaryDirectory() as folder, RunningSite(folder) as site:
        site.load(curve_plant())
        robot = {"code": "R1", "conveyor": "TB", "calibration": case.camera.model_dump(mode="json")}
        site.api.post("robots/", json=robot).raise_for_status()
        address = f"inspections/{site.api.post('inspections/', json={'robot': 'R1'}).json()['id']}/"
        for first in range(0, count, BATCH):
            numbers = range(first, min(first + BATCH, count))
            places = {"number": list(numbers), "position_m": [600 * number / count for number in numbers]}
            files = [("picture", (f"{number}.jpg", case.jpeg)) for number in numbers]
            site.api.post(f"{address}pictures/", data=places, files=files).raise_for_status()
        site.api.post(f"{address}finish/").raise_for_status()

        worker, marks = psutil.Process(site.pid("jobs")), [count * fifth // 5 for fifth in range(1, 6)]
        print("| Pictures measured | The worker's memory, MB | Its processor time, s |\n|---|---|---|")
        while marks:
            time.sleep(1)
            last = site.api.get(f"{address}pictures/{marks[0] - 1}/")
            if last.status_code == 200:
                memory_mb, time_s = worker.memory_info().rss / 1e6, sum(worker.cpu_times()[:2])
                print(f"| {marks.pop(0):,} | {memory_mb:.0f} | {time_s:.0f} |", flush=True)


if __name__ == "__main__":
    main()
