"""Made-up sites: a conveyor's dimensions, its paint and dirt, and the camera that rides beside it."""

import colorsys
import math
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from apps.common.engine.arrays import Floats
from apps.inspections.engine.camera import Board, RobotCamera
from apps.inspections.engine.drawing.tracing import Pinhole

Material = IntEnum(
    "Material", "FLOOR BELT BELT_SIDE RETURN LOAD FRAME CORD SHAFT HUB CLUTTER NEAR FAR NEAR_END FAR_END", start=0
)

_IDLER_DIAMETERS_MM = (76, 89, 89, 102, 108, 127, 133, 159)


@dataclass(frozen=True)
class Rig:
    belt_width_mm: float = 1000
    belt_thickness_mm: float = 12
    trough_deg: float = 35
    idler_diameter_mm: float = 108
    centre_roll_mm: float = 380
    wing_roll_mm: float = 400
    camera_height_mm: float = 1000
    camera_offset_mm: float = 350

    @property
    def span_mm(self) -> float:
        return self.centre_roll_mm + 2 * self.wing_roll_mm * math.cos(math.radians(self.trough_deg))

    @property
    def exposed_mm(self) -> float:
        """Of each wing, with the belt centred."""
        return self.wing_roll_mm - (self.belt_width_mm - self.centre_roll_mm) / 2


@dataclass(frozen=True)
class DrawnSite:
    rig: Rig
    seed: int  # settles the frame's build, the paint and the light
    pitch: float
    yaw: float
    roll: float
    focal_widths: float
    size: tuple[int, int] = (1280, 960)

    def pinhole(self, along_mm: float = 0, wobble: tuple[float, float, float] = (0, 0, 0)) -> Pinhole:
        pitch, yaw, roll = np.add((self.pitch, self.yaw, self.roll), wobble)
        forward = np.array([math.sin(yaw) * math.cos(pitch), math.cos(yaw) * math.cos(pitch), -math.sin(pitch)])
        right = np.array([math.cos(yaw), -math.sin(yaw), 0])
        down = -np.array([math.sin(yaw) * math.sin(pitch), math.cos(yaw) * math.sin(pitch), math.cos(pitch)])
        cos, sin = math.cos(roll), math.sin(roll)
        axes = np.array([cos * right + sin * down, cos * down - sin * right, forward])
        position = np.array([along_mm, -self.rig.camera_offset_mm, self.rig.camera_height_mm])
        width, height = self.size
        return Pinhole(position, axes, self.focal_widths * width, ((width - 1) / 2, (height - 1) / 2), self.size)

    def banked(self, pinhole: Pinhole, bank_deg: float) -> Pinhole:
        """Turning the camera about the conveyor gives the same picture as banking the conveyor."""
        cos, sin = math.cos(math.radians(bank_deg)), math.sin(math.radians(bank_deg))
        turn, rig = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]), self.rig
        pivot = np.array([0, rig.span_mm / 2, -rig.wing_roll_mm * math.sin(math.radians(rig.trough_deg))])
        return replace(pinhole, position=pivot + turn @ (pinhole.position - pivot), axes=pinhole.axes @ turn.T)

    def camera_file(self) -> RobotCamera:
        """As a person would calibrate it, clicking to the nearest pixel."""
        side_mm = round(0.75 * self.rig.span_mm)
        board = np.array([[x * side_mm, (0.15 + y) * side_mm, 0] for y in (1, 0) for x in (-0.5, 0.5)])
        corners = self.pinhole().project(board).round().tolist()
        return RobotCamera(
            robot_side="right",
            board=Board(corners=corners, along_mm=side_mm, across_mm=side_mm),
            picture_size=self.size,
            **vars(self.rig),
        )


def random_rig(rng: np.random.Generator) -> Rig:
    """Dimensions in mm, over the range of common troughed conveyors."""
    width = rng.uniform(650, 1500)
    trough = rng.uniform(18, 46)
    centre = width * rng.uniform(0.33, 0.42)
    height = rng.uniform(0.6, 1.6) * (500 + width / 2)
    offset = min(rng.uniform(180, 650), height / math.tan(math.radians(trough + 21)))
    diameter = min(_IDLER_DIAMETERS_MM[rng.integers(len(_IDLER_DIAMETERS_MM))], width / 7)
    wing = (width - centre) / 2 + rng.uniform(50, 75 + width / 30)
    return Rig(width, rng.uniform(7, 19), trough, diameter, centre, wing, height, offset)


def random_site(rng: np.random.Generator, rig: Rig | None = None, size: tuple[int, int] = (1280, 960)) -> DrawnSite:
    """A rig with its paint and light, and a camera that sees both tips. `size` is in pixels."""
    rig = rig or random_rig(rng)
    near = math.atan2(rig.camera_height_mm, rig.camera_offset_mm)
    far = math.atan2(rig.camera_height_mm, rig.camera_offset_mm + rig.span_mm)
    share = rng.uniform(0.4, 0.7)  # of the picture's height, from tip to tip
    focal_widths = share * size[1] / size[0] / (2 * math.tan((near - far) / 2))
    pitch = (near + far) / 2 + (near - far) * rng.uniform(-0.1, 0.3) * (1 - share) / share
    yaw, roll = rng.normal(0, 0.03), rng.normal(0, 0.02)
    return DrawnSite(rig, int(rng.integers(2**62)), pitch, yaw, roll, focal_widths, size)


def finishes(rng: np.random.Generator, trough_deg: float) -> Floats:
    """A column for each material: colour (3), texture axes (3 + 3), mottle, dirt and gloss."""

    def paint(saturation: tuple[float, float], value: tuple[float, float]) -> Floats:
        return np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))) ** 2.2

    def any_paint() -> Floats:
        bright, bare, black = ((0.5, 0.9), (0.45, 0.95)), ((0, 0.15), (0.4, 0.9)), ((0, 0.3), (0.13, 0.4))
        return paint(*(bright, bright, bare, black)[rng.integers(4)])

    def finish(colour: Floats, along: float, across: float, mottle: float, gloss: float = 0) -> list[float]:
        """`along` and `across` are the texture's grain in mm."""
        grain = rng.uniform(0.5, 2)
        axes = [grain / along, 0, 0, 0, grain / across, 0.7 * grain / across]
        return [*colour, *axes, rng.uniform(0, mottle), grime * rng.uniform(0.3, 1), rng.uniform(0, gloss)]

    def wing(side: int) -> list[float]:
        """Turning smears a roll's dirt into rings."""
        axes = [smear, 0, 0, 0, ring * math.cos(trough), side * ring * math.sin(trough)]
        return [*roll, *axes, *roll_wear]

    grime, trough = rng.uniform(0, 0.85), math.radians(trough_deg)
    belt, roll, frame = paint((0, 0.15), (0.18, 0.48)), any_paint(), any_paint()
    ring, smear = rng.uniform(0.15, 1), rng.uniform(0, 0.25) * (rng.random() < 0.3)
    roll_wear = rng.uniform(0.02, 0.25), grime * rng.uniform(0.4, 1), rng.uniform(0, 0.5) ** 2 * 2
    end = roll * rng.uniform(0.8, 1.15) if rng.random() < 0.8 else any_paint()
    columns = {
        Material.FLOOR: finish(paint((0, 0.3), (0.2, 0.65)), 6, 6, 0.4),
        Material.BELT: finish(belt, rng.choice([15, 80, 200]), 3, 0.2, 0.06),
        Material.BELT_SIDE: finish(belt * rng.uniform(0.6, 1.7), 80, 3, 0.2),
        Material.RETURN: finish(belt * rng.uniform(0.6, 1.2), 120, 3, 0.2),
        Material.LOAD: finish(paint((0, 0.6), (0.15, 0.65)), rng.uniform(2.5, 9), 3, 0.9),
        Material.FRAME: finish(frame, 5, 5, 0.2, 0.15),
        Material.CORD: finish(roll if rng.random() < 0.3 else any_paint(), 30, 30, 0.1),
        Material.SHAFT: finish(frame if rng.random() < 0.6 else any_paint(), 5, 5, 0.2, 0.3),
        Material.HUB: finish(any_paint(), 4, 4, 0.2),
        Material.CLUTTER: finish(any_paint(), 5, 5, 0.3, 0.2),
        Material.NEAR: wing(-1),
        Material.FAR: wing(1),
        Material.NEAR_END: finish(end, 4, 4, 0.2, 0.2),
        Material.FAR_END: finish(end, 4, 4, 0.2, 0.2),
    }
    return np.array([columns[material] for material in Material], np.float32).T.copy()
