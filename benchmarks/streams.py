"""Live cameras on a real site: how old the readings are, what a frame costs the worker, and whether memory holds.

python -m benchmarks.streams [--cameras 8] [--seconds 60] [--height 720]
"""

import argparse
import itertools
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import av
import numpy as np
import psutil

from apps.vision.engine.sources import open_source
from apps.vision.engine.video import video_writer
from benchmarks.gauges import decoding_s, looped_clip
from tests import plants
from tests.running_site import RunningSite, eventually
from tests.vision.stand_ins import PASSWORD, USER, publishing, rtsp_server

CLIP, FRAMES = "overhead-day", 60
UPLOADED_FRAMES = 1800
ADD_CAMERAS = """
import json, pathlib
from apps.plant.models import Section
from apps.vision.cameras.calibrations import save_calibration
from apps.vision.models.cameras import Camera
folder = pathlib.Path({folder!r})
for code, address in {addresses!r}.items():
    section = Section.objects.get(conveyor__code=code)
    camera = Camera.objects.create(code=code, section=section, address=address, username={user!r}, password={secret!r})
    document = json.loads((folder / "camera.json").read_text())
    save_calibration(camera, document, (folder / "reference.jpg").read_bytes(), by="benchmark")
"""


def processor_s(process):
    return sum(process.cpu_times()[:2])


def receiving_ms(url, frames=200):
    """What receiving and decoding alone cost at the stream's own pace, which leaves the caches cold."""
    with av.open(url.replace("//", f"//{USER}:{quote(PASSWORD, safe='')}@"), options={"rtsp_transport": "tcp"}) as live:
        live.streams.video[0].codec_context.thread_count = 1
        for count, _ in enumerate(live.decode(video=0)):
            if count == 20:
                started_s = time.thread_time()
            if count == 20 + frames:
                return (time.thread_time() - started_s) / frames * 1000
    raise RuntimeError("the stream ended")


def stored(site, code, start_s):
    query = {"sensor": f"{code}-deviation", "start": datetime.fromtimestamp(start_s, UTC).isoformat(), "limit": 1000}
    return [
        datetime.fromisoformat(row["time"]).timestamp()
        for row in site.api.get("readings/", params=query).json()["results"]
    ]


def recording_ms(site, folder, height):
    """The second of two uploads, so that loading the libraries is not counted."""
    video, worker = looped_clip(folder, CLIP, height, UPLOADED_FRAMES), psutil.Process(site.pid("jobs"))
    for day, upload in enumerate([folder / f"{FRAMES}.mp4", video], 1):
        started_s = processor_s(worker)
        with upload.open("rb") as file:
            job = site.api.post("cameras/R/recordings/", files={"file": file}, data={"start": f"2026-01-0{day}T00:00Z"})
        url = f"jobs/{job.json()['job']['id']}/"
        eventually(lambda url=url: site.api.get(url).json()["state"] == "done", 600, every_s=1)
    return np.array([processor_s(worker) - started_s, decoding_s(video)]) / UPLOADED_FRAMES * 1000


def watch(site, codes, seconds):
    """Each second, the age of one camera's newest reading as the API gives it; and the worker's memory."""
    worker, ages_s, memory_mb, counts = psutil.Process(site.pid("streams")), [], [], []
    started_s, used_s = time.time(), processor_s(worker)
    while time.time() - started_s < seconds:
        time.sleep(0.93)
        asked_s = time.time()
        times_s = stored(site, codes[len(ages_s) % len(codes)], asked_s - 12)
        ages_s.append(asked_s - max(times_s, default=asked_s - 12))
        counts.append(sum(asked_s - 8 <= time_s < asked_s - 2 for time_s in times_s))
        memory_mb.append(worker.memory_info().rss / 1e6)
    frame_ms = (processor_s(worker) - used_s) / ((time.time() - started_s) * 10 * len(codes)) * 1000
    return ages_s, np.mean(counts) / FRAMES, memory_mb, frame_ms


def without_blocked_frames(folder, height):
    """The clip's first 26 frames there and back."""
    with open_source(looped_clip(folder, CLIP, height, FRAMES)) as source:
        pictures = [frame.colour() for frame in itertools.islice(source, 26)]
    with video_writer(folder / "live.mp4", 10) as add:
        for picture in pictures + pictures[::-1]:
            add(picture)
    return folder / "live.mp4"


def main(cameras, seconds, height):
    codes = [f"S{number}" for number in range(cameras)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        video, server = without_blocked_frames(folder, height), stack.enter_context(rtsp_server(folder))
        for code in codes:
            stack.enter_context(publishing(video, f"{server}/{code}"))
        site = stack.enter_context(RunningSite(folder))
        site.load(plants.joined(*map(plants.curve_plant, [*codes, "R"])))
        login = {"folder": str(folder), "user": USER, "secret": PASSWORD}
        site.run("shell", "-c", ADD_CAMERAS.format(addresses={"R": ""}, **login))
        uploaded_ms, decoded_ms = recording_ms(site, folder, height)
        site.run("shell", "-c", ADD_CAMERAS.format(addresses={code: f"{server}/{code}" for code in codes}, **login))
        eventually(lambda: all(stored(site, code, time.time() - 5) for code in codes), 180, every_s=1)
        received_ms = receiving_ms(f"{server}/{codes[0]}")
        ages_s, share, memory_mb, live_ms = watch(site, codes, seconds)
    first_mb, *_, last_mb = map(np.mean, np.array_split(memory_mb, 5))
    print(f"| {cameras} live {height}p streams at 10 frames a second, {seconds} s | |\n|---|---|")
    print(f"| Frames that gave a stored reading | {share:.1%} |")
    print(
        "| Age of the newest stored reading: median, p95, worst | {:.2f}, {:.2f}, {:.2f} s |".format(
            *np.percentile(ages_s, [50, 95, 100])
        )
    )
    print(f"| Worker's memory: first fifth, last fifth | {first_mb:.0f}, {last_mb:.0f} MB |")
    print(f"| A live frame: worker, and receiving and decoding alone | {live_ms:.2f}, {received_ms:.2f} ms |")
    print(f"| An uploaded frame: worker, and decoding alone | {uploaded_ms:.2f}, {decoded_ms:.2f} ms |")
    print(f"| Load average at the end, on {psutil.cpu_count()} cores | {psutil.getloadavg()[0]:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("cameras", 8), ("seconds", 60), ("height", 720)):
        parser.add_argument(f"--{name}", type=int, default=default)
    main(**vars(parser.parse_args()))
