"""Drawn pictures that the robot's tests share."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from apps.inspections.engine.drawing.pictures import drive
from apps.inspections.engine.drawing.sites import Rig, random_site

RIG = Rig(1200, 14, 35, 133, 465, 475, camera_height_mm=1150, camera_offset_mm=380)
SITE = replace(random_site(np.random.default_rng(0), RIG, (800, 600)), seed=3)
CAMERA = SITE.camera_file()


@cache
def shot(deviation_mm):
    return next(drive(SITE, [deviation_mm], seed=abs(deviation_mm)))


def jpeg(deviation_mm):
    """None is a blocked view."""
    pixels = np.full((600, 800, 3), 120, np.uint8) if deviation_mm is None else shot(deviation_mm).pixels
    return cv2.imencode(".jpg", pixels)[1].tobytes()


def with_trough(site, trough_deg):
    """Another frame of the same conveyor: the centre roll and the robot's rail stay where they are."""
    old, new = site.rig, replace(site.rig, trough_deg=trough_deg)
    rise_mm = old.wing_roll_mm * (math.sin(math.radians(trough_deg)) - math.sin(math.radians(old.trough_deg)))
    offset_mm = old.camera_offset_mm + (old.span_mm - new.span_mm) / 2
    return replace(site, rig=replace(new, camera_height_mm=old.camera_height_mm - rise_mm, camera_offset_mm=offset_mm))
