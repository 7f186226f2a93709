"""One idler cut from the picture, turned so that the belt runs level, and scaled by the roll's diameter."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from apps.common.engine.arrays import Floats, Pixels
from apps.vision.engine.robot.locator import DIAMETER_PX, PATCH_SIZE, STRIDE

_MAX_DETAIL = 5
_MAX_HEIGHT_PX = 200


class CloseUp:
    """`patch` is what the locator sees. `pixels` is `detail` times larger, and keeps the camera's resolution."""

    def __init__(self, picture: Pixels, box: Floats, diameter_px: Floats) -> None:
        camera_px = float(np.hypot(*diameter_px))
        self.detail = min(math.ceil(camera_px / DIAMETER_PX), _MAX_DETAIL)
        self.diameter_px = DIAMETER_PX * self.detail
        height = (box[3] - box[1]) / camera_px * DIAMETER_PX + DIAMETER_PX
        size = np.array([PATCH_SIZE[0], np.clip(height, PATCH_SIZE[1], _MAX_HEIGHT_PX)], int)
        size -= size % (2 * STRIDE)
        x, y = diameter_px / self.diameter_px
        self._turn = np.array([[x, -y], [y, x]])
        self._corner = (box[:2] + box[2:]) / 2 - self._turn @ (size * self.detail - 1) / 2
        self.pixels = np.asarray(
            cv2.warpAffine(
                picture,
                np.column_stack([self._turn, self._corner]),
                (size * self.detail).tolist(),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            ),
            np.uint8,
        )
        self.patch = np.asarray(cv2.resize(self.pixels, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)

    def from_patch(self, point: Floats) -> Floats:
        return (point + 0.5) * self.detail - 0.5

    def to_picture(self, points: ArrayLike) -> Floats:
        return np.asarray(points) @ self._turn.T + self._corner

    def from_picture(self, points: ArrayLike) -> Floats:
        return (np.asarray(points) - self._corner) @ np.linalg.inv(self._turn).T
