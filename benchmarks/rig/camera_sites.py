"""Ray-traced fixed cameras, each at a site of its own, with a short clip and its truth.

The edge locator is not trained on these pictures. Seeds under 1,000 are for development, and the rest for reports.
"""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np

from apps.inspections.engine.drawing.pictures import shade
from apps.inspections.engine.drawing.scenes import build_scene
from apps.inspections.engine.drawing.sites import Material, Rig, random_site
from apps.inspections.engine.drawing.tracing import Outline
from apps.plant.engine.cross_section import area_m2

SIZE = (1280, 720)
FRAMES = 8
CENTRE = (np.array(SIZE) - 1) / 2


class ExactOutline(Outline):
    """A fixed camera sees the whole cross-section in each row, so a fan of rays would be too coarse."""

    def cast(self, origin, rays):
        corners = np.vstack([self.starts, self.ends]) - origin[1:]
        bounds = np.unique(np.append(np.arctan2(corners[:, 0], -corners[:, 1]), [-math.pi, math.pi]))
        between = ((bounds[1:] + bounds[:-1]) / 2).astype(np.float32)
        fan_y, fan_z = np.sin(between), -np.cos(between)
        (run_y, run_z), (to_y, to_z) = (self.ends - self.starts).T[..., None], (self.starts - origin[1:]).T[..., None]
        reach, slant = to_y * run_z - to_z * run_y, fan_y * run_z - fan_z * run_y + np.float32(1e-9)
        distance, place = reach / slant, (to_y * fan_z - to_z * fan_y) / slant
        nearest = np.where((distance > 0) & (place >= 0) & (place <= 1), distance, np.inf).argmin(0)
        segment = nearest.take(np.searchsorted(bounds, np.arctan2(rays[1], -rays[2])) - 1, mode="clip")
        facing = -np.sign(reach) / np.hypot(run_y, run_z)
        normal_y, normal_z, height = np.hstack([run_z * facing, -run_y * facing, reach * facing]).T.take(segment, 1)
        distance = height / np.minimum(normal_y * rays[1] + normal_z * rays[2], np.float32(-1e-4))
        return distance, segment, np.stack([normal_y, normal_z])


@dataclass(frozen=True)
class Camera:
    eye: np.ndarray
    axes: np.ndarray  # rows: right, down, forward
    focal_px: float
    barrel: float

    def rays(self, x, y):
        x, y = (x - np.float32(CENTRE[0])) / self.focal_px, (y - np.float32(CENTRE[1])) / self.focal_px
        spread = 1 + self.barrel * (x * x + y * y)
        rays = self.axes.T.astype(np.float32) @ np.stack([x * spread, y * spread, np.ones_like(x)]).reshape(3, -1)
        return rays / np.sqrt((rays * rays).sum(0))

    def project(self, point):
        local = self.axes @ (point - self.eye)
        ideal = seen = local[:2] / local[2]
        for _ in range(30):
            seen = ideal / (1 + self.barrel * seen @ seen)
        return seen * self.focal_px + CENTRE


class FixedSite:
    """A conveyor, its camera and its weather. The order in which they are drawn from the seed must stay."""

    def __init__(self, seed: int) -> None:
        self.seed, self.rng = seed, (rng := np.random.default_rng([seed, 77]))
        width_mm = float(rng.choice([650, 800, 1000, 1200, 1400, 1600, 1800]))
        centre_mm = width_mm * rng.uniform(0.35, 0.4)
        wing_mm = (width_mm - centre_mm) / 2 + width_mm * rng.uniform(0.065, 0.095)
        diameter_mm = float(rng.choice([89, 108, 133, 159]))
        rig = Rig(width_mm, rng.uniform(8, 22), float(rng.choice([20, 30, 35, 45])), diameter_mm, centre_mm, wing_mm)
        self.rig, self.site = rig, random_site(rng, rig)
        self.view, self.first_mm = str(rng.choice(["overhead", "along", "along", "close"])), rng.uniform(-10, 10)
        turns = (np.arange(FRAMES) + rng.random()) * 2 * np.pi / FRAMES
        self.path_mm = self.first_mm + 0.04 * width_mm * np.sin(turns)
        near, far = self.scene(self.first_mm).wings[2:4]
        self.wings = {"right": near} if self.view == "close" else {"right": near, "left": far}
        points = {side: (wing.tip, wing.at(wing.exposed_mm)) for side, wing in self.wings.items()}
        while True:
            self.camera = _camera(rng, rig, self.view)
            self.clicks = {side: np.round([self.camera.project(at) for at in pair]) for side, pair in points.items()}
            if all((abs(pair - CENTRE) < CENTRE - 70).all() and math.dist(*pair) > 22 for pair in self.clicks.values()):
                break
        self.light = str(rng.choice(["sun", "sun", "cloud", "cloud", "night"]))
        self.then = str(rng.choice(["sun", "cloud"])) if rng.random() < 1 / 3 else None
        self.haze, self.shake_px = float(rng.choice([0.03, 0.1, 0.2, 0.4])), float(rng.choice([0, 1, 2.5]))
        self.lighting = _lighting(rng, self.light)

    def scene(self, right_mm):
        scene = build_scene(self.site, np.random.default_rng(self.seed), right_mm, (-1, 0, 1, 2))
        return replace(scene, outline=ExactOutline(**vars(scene.outline)))

    def render(self, scene, right_mm, windows=((0, 0, *SIZE),), onto=None, lighting=None):
        """Linear light, with the belt at a random place in its travel."""
        scene, eye = replace(scene, **(lighting or self.lighting)), self.camera.eye.astype(np.float32)
        moved = np.zeros((3, len(Material)), np.float32)
        moved[:2, [Material.BELT, Material.BELT_SIDE, Material.LOAD]] = [[self.rng.uniform(0, 9000)], [right_mm]]
        image = np.zeros((SIZE[1], SIZE[0], 3), np.float32) if onto is None else onto.copy()
        for left, top, right, bottom in windows:
            for row in range(top, bottom, step := 16_000 // (right - left)):
                y, x = np.mgrid[row : min(row + step, bottom), left:right].astype(np.float32)
                nudge = np.array([[[-0.25]], [[0.25]]], np.float32)
                rays = self.camera.rays(x + nudge, y + nudge)
                lit = shade(scene, eye, rays, np.zeros((2, 1), np.float32), len(x[0]), moved)
                image[row : row + len(x), left:right] = lit.reshape(3, 2, *x.shape).mean(1).transpose(1, 2, 0)
        return image

    def develop(self, image):
        return _develop(image, self.rng, self.light, self.haze, self.shake_px)

    def write_clip(self, path, rate_hz, pictures, **options):
        with av.open(path, "w") as container:
            options |= {"preset": "veryfast", "crf": str(self.rng.integers(19, 27))}
            stream = container.add_stream("libx264", rate_hz, options)
            stream.width, stream.height, stream.thread_count = *SIZE, 1
            for picture in pictures:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            container.mux(stream.encode())


def draw_site(folder: Path, seed: int) -> None:
    """Writes camera.json, reference.jpg, clip.mp4, truth.csv and site.json."""
    site = FixedSite(seed)
    rig, first, then = site.rig, (site.scene(site.first_mm), site.first_mm), site.then
    folder.mkdir(parents=True, exist_ok=True)
    whole = site.render(*first)
    reference = site.render(*first, lighting=_lighting(site.rng, then)) if then else whole
    reference = _develop(reference, site.rng, then or site.light, site.haze, 0)
    cv2.imwrite(str(folder / "reference.jpg"), reference, [cv2.IMWRITE_JPEG_QUALITY, 90])
    # To save time, only the surroundings of the gauges are drawn again for each frame.
    windows = []
    for side, (mark, edge) in site.clicks.items():
        px = 0.17 * rig.belt_width_mm * math.dist(mark, edge) / site.wings[side].exposed_mm
        windows.append(np.clip([edge - px, edge + px], 0, SIZE).astype(int).ravel().tolist())
    pictures = (site.develop(site.render(site.scene(mm), mm, windows, whole)) for mm in site.path_mm)
    site.write_clip(folder / "clip.mp4", 2, pictures)
    gauges = [
        {"side": side, "mark": mark.tolist(), "edge": edge.tolist()}
        | {"gap_mm": round(site.wings[side].exposed_mm, 1), "centred_gap_mm": round(rig.exposed_mm, 1)}
        for side, (mark, edge) in site.clicks.items()
    ]
    file = {"kind": "fixed", "belt_width_mm": rig.belt_width_mm, "reference": "reference.jpg", "gauges": gauges}
    facts = {"view": site.view, "light": site.light, "calibrated_in": then or "the same", "barrel": site.camera.barrel}
    facts |= {"focal_px": site.camera.focal_px, "haze": site.haze, "shake_px": site.shake_px}
    facts |= {"trough_deg": rig.trough_deg, "idler_diameter_mm": rig.idler_diameter_mm}
    facts |= {"centre_roll_mm": rig.centre_roll_mm, "roll_mm": rig.wing_roll_mm}
    (folder / "camera.json").write_text(json.dumps(file))
    (folder / "site.json").write_text(json.dumps(facts))
    rows = "".join(f"{index},{mm:.2f}\n" for index, mm in enumerate(site.path_mm))
    (folder / "truth.csv").write_text("frame,deviation_mm\n" + rows)


def film_surface(folder: Path, seed: int) -> None:
    """Adds running.mp4, stopped.mp4, fines.mp4 and their loads: a frame a second, with flicker, haze and a clock.

    The running belt stays in line, so only its surface shows that it runs. It is empty for three seconds, and then has
    three loads. The standing belt has one of those. Every other site sends key frames only.
    The fines are three loads that are no rougher than the belt, and at every third site have its colour too.
    """
    site, loads, images = FixedSite(seed), [], []
    rig, rng, scene = site.rig, site.rng, site.scene(site.first_mm)
    wing_mm = (rig.belt_width_mm - rig.centre_roll_mm) / 2
    for reach_mm in wing_mm * np.r_[0, 0, 0, rng.uniform(0.1, 0.75, 3)]:
        offset_mm = rng.uniform(-1, 1) * min(reach_mm, 0.85 * wing_mm - reach_mm)
        images.append(site.render(_loaded(scene, rig, reach_mm + offset_mm, reach_mm - offset_mm), site.first_mm))
        loads.append((_fill_percent(rig, reach_mm), offset_mm - site.first_mm))

    def filmed(images):
        for second, image in enumerate(images):
            picture = cv2.convertScaleAbs(site.develop(image), alpha=rng.uniform(0.95, 1.05))
            yield cv2.putText(picture, f"06:00:{7 * second:02}", (520, 330), 0, 1.2, (255, 255, 255), 2)

    options = {"g": "1"} if seed % 2 else {}
    site.write_clip(folder / "running.mp4", 1, filmed(images), **options)
    site.write_clip(folder / "stopped.mp4", 1, filmed([images[rng.integers(len(images))]] * len(images)), **options)
    finishes = scene.finishes.copy()
    finishes[9:11, Material.LOAD] = finishes[9:11, Material.BELT] * rng.uniform(0, 0.5)
    finishes[:3, Material.LOAD] = finishes[:3, Material.LOAD if seed % 3 else Material.BELT]
    reaches_mm = wing_mm * rng.uniform(0.1, 0.75, 3)
    heaps = (_loaded(replace(scene, finishes=finishes), rig, mm, mm) for mm in reaches_mm)
    site.write_clip(folder / "fines.mp4", 1, filmed(site.render(heap, site.first_mm) for heap in heaps), **options)
    (folder / "loads.json").write_text(json.dumps(loads))
    (folder / "fines.json").write_text(json.dumps([_fill_percent(rig, mm) for mm in reaches_mm]))


def _fill_percent(rig, reach_mm):
    full_m = (0.9 * rig.belt_width_mm - 50 - rig.centre_roll_mm) / 2000
    areas = area_m2(rig.centre_roll_mm / 1000, np.array([reach_mm / 1000, full_m]), np.radians(rig.trough_deg), 0.35)
    return 100 * areas[0] / areas[1] * (reach_mm > 0)


def _loaded(scene, rig, right_mm, left_mm):
    """The scene with a heap that reaches this far up each wing, in place of its own."""
    old = scene.outline
    kept = old.materials != Material.LOAD
    near, far = (
        wing.at(rig.wing_roll_mm - reach_mm, rig.belt_thickness_mm)[1:]
        for wing, reach_mm in zip(scene.wings, (right_mm, left_mm), strict=False)
    )
    along = np.linspace(0, 1, 7 if right_mm + left_mm else 1)[:, None]
    heap = (near + (far - near) * along + along * (1 - along) * [0, 0.36 * (far - near)[0]]).astype(np.float32)
    materials = np.append(old.materials[kept], np.full(len(heap) - 1, Material.LOAD))
    starts, ends = np.vstack([old.starts[kept], heap[:-1]]), np.vstack([old.ends[kept], heap[1:]])
    return replace(scene, outline=ExactOutline(starts, ends, materials))


def _camera(rng, rig, view):
    focal_px, span_mm = rng.uniform(800, 1400), rig.span_mm
    if view == "close":
        target, seen_mm = np.array([0, rng.uniform(0, 150), 0]), rng.uniform(700, 1500)
    else:
        target, seen_mm = np.array([0, span_mm * rng.normal(0.5, 0.03), 0]), span_mm / rng.uniform(0.45, 0.75)
    back = math.radians(rng.uniform(30, 60) if view == "along" else rng.uniform(2, 22))
    toward = np.array([-math.sin(back), rng.normal(0.08 * (view == "close"), 0.09), math.cos(back)])
    eye = target + toward * seen_mm * focal_px / SIZE[0]
    forward = target + np.array([rng.normal(0, 0.05 * seen_mm), 0, 0]) - eye
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, [1, rng.normal(0, 0.05), 0.5])
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(forward, right), forward])
    return Camera(eye, axes, float(focal_px), float(rng.choice([0, 0, 0.15, 0.35])))


def _lighting(rng, light):
    if light == "night":
        return {"lamp": rng.normal(0, 150, 3), "ambient": 0.05}
    lamp = np.array([rng.normal(0, 7000), rng.normal(0, 7000), 14_000])
    return {"lamp": lamp, "ambient": rng.uniform(0.2, 0.5) if light == "sun" else rng.uniform(3, 8)}


def _develop(image, rng, light, haze, shake_px):
    image = image * np.float32((0.05 if light == "night" else 0.14) / image[::8, ::8].mean())
    if light == "night":
        image = cv2.transform(image, np.tile([0.2, 0.3, 0.5], (3, 1)))
    veil = cv2.resize(haze * rng.uniform(0.6, 1.2, (4, 6)).astype(np.float32), SIZE, interpolation=cv2.INTER_CUBIC)
    image += veil[..., None] * (np.float32(0.05 if light == "night" else 0.2) - image)
    shake = cv2.getRotationMatrix2D(CENTRE, rng.normal(0, 0.02 * shake_px), 1)
    shake[:, 2] += rng.normal(0, shake_px, 2)
    image = cv2.warpAffine(cv2.GaussianBlur(image, (5, 5), 0.6), shake, SIZE, borderMode=cv2.BORDER_REFLECT)
    grain = rng.standard_normal((SIZE[1], SIZE[0], 1), np.float32) * (4 if light == "night" else 2)
    return (255 * cv2.pow(image.clip(0, 1), 0.45) + grain).clip(0, 255).astype(np.uint8)
