"""Training samples, each drawn at a site of its own."""

from dataclasses import dataclass

import numpy as np

from apps.common.engine.arrays import Floats, Pixels
from apps.vision.engine.robot.drawing.pictures import develop, expose, obstruction
from apps.vision.engine.robot.drawing.scenes import Scene, Wing, build_scene
from apps.vision.engine.robot.drawing.sites import random_site
from apps.vision.engine.robot.drawing.tracing import Pinhole
from apps.vision.engine.robot.geometry import Side
from apps.vision.engine.robot.locator import DIAMETER_PX, PATCH_SIZE, POINTS

TILE_PX = 80
SLACK_PX = 8  # a close-up is drawn this much larger, and cropped differently each time that it is used
UNSURE = -1  # a box to be neither found nor missed

_CLEAR_MM = 12  # an idler exposed less than this may be found or not
_HIDDEN_MM = 3


@dataclass(frozen=True)
class Labelled:
    pixels: Pixels
    boxes: Floats  # rows of class, left, top, right, bottom


@dataclass(frozen=True)
class CloseUp:
    pixels: Pixels
    points: Floats  # (POINTS, 2), NaN where absent


def draw_tile(rng: np.random.Generator) -> Labelled:
    """A piece of a picture at the detector's scale. Most hold an idler; the rest hold what might be taken for one."""
    size = (TILE_PX, TILE_PX)
    if rng.random() < 0.04:
        return Labelled(develop(obstruction(rng, size), rng), np.empty((0, 5)))
    scene, pinhole, wing = _viewpoint(rng)
    diameter_px = np.exp(rng.uniform(*np.log((11, 42) if wing.side is Side.NEAR else (6.5, 28))))
    zoom = diameter_px / (wing.rig.idler_diameter_mm * pinhole.px_per_mm(wing.tip))
    stray_px = rng.uniform(-24, 24, 2) if rng.random() < 0.72 else rng.normal(0, 3.5 * diameter_px + 25, 2)
    window = pinhole.window(wing.box(pinhole).reshape(2, 2).mean(0) + stray_px / zoom, zoom, size)
    boxes = [
        (wing.side if _seen_mm(wing, window) > _CLEAR_MM else UNSURE, *wing.box(window))
        for wing in scene.wings
        if _seen_mm(wing, window) > -15
    ]
    return Labelled(develop(expose(scene, window, rng), rng, 0.4), clip_boxes(np.reshape(boxes, (-1, 5)), TILE_PX))


def draw_close_up(rng: np.random.Generator) -> CloseUp:
    size = (PATCH_SIZE[0] + SLACK_PX, PATCH_SIZE[1] + SLACK_PX)
    scene, pinhole, wing = _viewpoint(rng)
    zoom = DIAMETER_PX * np.exp(rng.normal(0, 0.06)) / (wing.rig.idler_diameter_mm * pinhole.px_per_mm(wing.tip))
    astray = rng.random() < 0.07
    stray_px = rng.normal(0, 55 if astray else (1.5, 4), 2)
    window = pinhole.window(wing.box(pinhole).reshape(2, 2).mean(0) + stray_px / zoom, zoom, size)
    points = np.full((POINTS, 2), np.nan)
    if _seen_mm(wing, window) > _HIDDEN_MM:
        points[2 * wing.side : 2 * wing.side + 2] = window.project(np.array([wing.tip, wing.edge]))
    light = expose(scene, window, rng)
    if rng.random() < 0.07:  # something in the way, with a straight border that could pass for the belt's
        angle, through = rng.choice([0, np.pi, rng.uniform(0, 2 * np.pi)]), rng.uniform((0, 0), size)
        normal = np.array([np.sin(angle), np.cos(angle)])
        depth = (np.dstack(np.meshgrid(np.arange(size[0]), np.arange(size[1]))) - through) @ normal
        cover = np.clip(depth / rng.uniform(1, 8) + 0.5, 0, 1).astype(np.float32)[..., None]
        light += cover * (obstruction(rng, size) - light)
        points[(points - through) @ normal > -2] = np.nan
    return CloseUp(develop(light, rng, rng.uniform(0.35, 1)), points)


def clip_boxes(boxes: Floats, side_px: int) -> Floats:
    """Cut boxes to a square tile. Those that lose much of themselves become unsure."""
    clipped = np.hstack([boxes[:, :1], boxes[:, 1:].clip(-0.5, side_px - 0.5)])
    kept = (clipped[:, 3:] - clipped[:, 1:3]).prod(1) / (boxes[:, 3:] - boxes[:, 1:3]).prod(1)
    clipped[kept < 0.75, 0] = UNSURE
    return clipped[kept > 0.15]


def _viewpoint(rng: np.random.Generator) -> tuple[Scene, Pinhole, Wing]:
    site = random_site(rng)
    reach = 1.35 if rng.random() < 0.25 else 0.85  # beyond 1 the belt covers a tip
    scene = build_scene(site, rng, rng.uniform(-reach, reach) * site.rig.exposed_mm, sets=(0,))
    wing = scene.wings[int(rng.random() < 0.48)]
    along_mm = np.clip(rng.normal(0, 0.28), -0.75, 0.75) * np.linalg.norm(site.pinhole().position - wing.tip)
    return scene, site.pinhole(along_mm, (0, 0, rng.normal(0, 0.03))), wing


def _seen_mm(wing: Wing, pinhole: Pinhole) -> float:
    """How much of the roll shows between tip and belt, square to the line of sight."""
    tip, edge = pinhole.project(np.array([wing.tip, wing.edge]))
    return float((tip[1] - edge[1]) * (1 if wing.side is Side.NEAR else -1) / pinhole.px_per_mm(wing.tip))
