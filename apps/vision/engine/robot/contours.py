"""The belt's edge as a line, and the roll's rim as an elliptical arc.

`fit_face` and `settle` improve a contour that is nearly right. The others search from nothing, as the paper does.
"""

import cv2
import numpy as np

from apps.common.engine.arrays import Floats, Pixels

_MAX_EDGE_SLOPE_DEG = 10
_SECTORS = 15
_HALF_SUPPORT_STEP = 0.25  # in log brightness across the rim
_STRAYING_COST = 100  # in sectors, for a move of one diameter, and rising with its square
_TEMPLATE_SCALES = (0.92, 1.0, 1.08)


def settle(pixels: Pixels, contour: Floats, reach_px: float) -> float | None:
    """How far down a contour must move to lie on the sharpest change of colour. None if there is no peak in reach."""
    shifts = np.linspace(-reach_px, reach_px, 17)
    x = np.broadcast_to(contour[:, 0], (2 * len(shifts), len(contour))).astype(np.float32)
    y = (contour[:, 1] + np.concatenate([shifts + 0.75, shifts - 0.75])[:, None]).astype(np.float32)
    samples = cv2.remap(pixels.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    below, above = np.split(np.asarray(samples, np.float32), 2)
    # Thirds of the contour count separately, since what lies behind a roll changes along its rim.
    thirds = np.array_split(below - above, 3, axis=1)
    strength = sum(np.linalg.norm(third.mean(1), axis=1) for third in thirds) + np.zeros_like(shifts)
    peak = int(strength.argmax())
    if peak in (0, len(shifts) - 1):
        return None
    weights = np.maximum(strength - max(0.7 * strength[peak], strength[0], strength[-1]), 0)
    return float(np.average(shifts, weights=weights)) if weights.any() else None


def fit_face(pixels: Pixels, rim: Floats, diameter_px: float) -> Floats:
    """How far to move the whole rim of an end face so that most of it lies on edges.

    A ring of dirt looks like the rim's top, and only the face's lower quarters tell them apart. Each sector counts
    for at most one, so that a strong edge in one place does not outvote faint ones all round.
    """
    shifts = np.stack(np.meshgrid(np.arange(-4, 5), np.arange(-16, 17)), -1).reshape(-1, 2) * diameter_px / 72
    tangents = np.gradient(rim, axis=0)
    normals = tangents[:, ::-1] * (1, -1) / np.hypot(*tangents.T)[:, None] * diameter_px / 60
    logarithms = cv2.GaussianBlur(np.log(pixels + np.float32(12)), (0, 0), diameter_px / 90)
    maps = (rim + shifts[:, None] + np.array([normals, -normals])[:, None]).astype(np.float32).reshape(-1, len(rim), 2)
    samples = cv2.remap(logarithms, maps[..., 0], maps[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steps = cv2.subtract(*np.split(np.asarray(samples), 2))
    sectors = np.linalg.norm(cv2.resize(steps, (_SECTORS, len(shifts)), interpolation=cv2.INTER_AREA), axis=2)
    support = (sectors / (sectors + _HALF_SUPPORT_STEP)).sum(1)
    return shifts[(support - _STRAYING_COST * (shifts[:, 1] / diameter_px) ** 2).argmax()]


def edge_map(pixels: Pixels) -> Pixels:
    """Canny, with thresholds at 0.2 and 0.4 of the steepest gradient."""
    smooth = cv2.GaussianBlur(pixels, (3, 3), 1.0)
    dx, dy = cv2.Sobel(smooth, cv2.CV_16S, 1, 0), cv2.Sobel(smooth, cv2.CV_16S, 0, 1)
    steepest = float(np.hypot(dx, dy).max())
    return np.asarray(cv2.Canny(dx, dy, 0.2 * steepest, 0.4 * steepest, L2gradient=True), np.uint8)


def hough_row(edges: Pixels, column: float, min_votes: int) -> float | None:
    """Where the best supported line that is nearly level crosses `column`."""
    slope = np.radians(_MAX_EDGE_SLOPE_DEG)
    lines = cv2.HoughLines(edges, 1, np.pi / 180, min_votes, min_theta=np.pi / 2 - slope, max_theta=np.pi / 2 + slope)
    if lines is None or not len(lines):
        return None
    distance, angle = np.ravel(lines[0])[:2]
    return float((distance - column * np.cos(angle)) / np.sin(angle))


def match_arc(edges: Pixels, arc: Floats) -> tuple[Floats, float]:
    """The best place for an arc given from its own top, and the share of it that lies on edges there."""
    near_edges = np.asarray(cv2.GaussianBlur(edges, (3, 3), 0), np.float32) / 128
    best = (np.zeros(2), 0.0)
    for scale in _TEMPLATE_SCALES:
        points = np.rint(arc * scale).astype(int)
        top = -points.min(0)
        template = np.zeros((points.max(0) + top + 1)[::-1], np.float32)
        template[points[:, 1] + top[1], points[:, 0] + top[0]] = 1
        shares = cv2.filter2D(
            near_edges, -1, template / template.sum(), anchor=top.tolist(), borderType=cv2.BORDER_CONSTANT
        )
        _, share, _, place = cv2.minMaxLoc(shares)
        if share > best[1]:
            best = (np.array(place, float), share)
    return best
