"""From a robot's picture to the deviation at its most central idler set."""

from collections.abc import Sequence

import numpy as np

from apps.common.engine.arrays import Floats, Pixels
from apps.vision.engine.robot.camera import RobotCamera
from apps.vision.engine.robot.closeup import CloseUp
from apps.vision.engine.robot.contours import fit_face, settle
from apps.vision.engine.robot.detector import Detection
from apps.vision.engine.robot.geometry import Side, View
from apps.vision.engine.robot.idler_sets import idler_sets
from apps.vision.engine.robot.locator import Landmarks
from apps.vision.engine.robot.readings import Idler, RobotReading, Status
from apps.vision.engine.robot.weights import Networks, shipped
from apps.vision.engine.sources import Frame, Unreadable

# The locator checks every candidate, so the detector may be generous.
CANDIDATE_SCORE = 0.35
SURE_SCORE = 0.85
MIN_CONFIDENCE = 0.5
# One idler has no partner to check it against.
MIN_CONFIDENCE_ALONE = 0.85
SETTLING_PX = 1.2  # how far the locator may be out, in its own pixels
SPAN_NOISE = 0.008  # of the distance from tip to tip: sway, and corners clicked to the nearest pixel
MAX_SPAN_ERROR = 0.08  # of the distance from tip to tip
MAX_WIDTH_ERROR = 0.04  # of the belt's width: wear, stretch, and the gaps between rolls

RIM = np.radians(np.linspace(-90, 90, 61))
_FACE = np.radians(np.linspace(-155, 155, 60))  # the bracket hides the rest
_CROWN = slice(12, -12)  # of the rim: the part that is level enough to fix the tip's row


class RobotReader:
    """It keeps nothing between pictures, so they may come in any order."""

    def __init__(self, camera: RobotCamera, networks: Networks | None = None) -> None:
        self.camera, self.view = camera, View(camera)
        self._networks = (networks or shipped()).folded()

    def read(self, frame: Frame | Unreadable) -> RobotReading:
        return RobotReading(Status.UNREADABLE) if isinstance(frame, Unreadable) else self.measure(frame.colour())

    def measure(self, picture: Pixels) -> RobotReading:
        size = np.array(picture.shape[1::-1])
        if not self._is_calibrated_for(size):
            return RobotReading(Status.WRONG_SIZE)
        middle = (size - 1) / 2
        detections = self._networks.detector.detect(picture, CANDIDATE_SCORE)
        for group in idler_sets(self.view, detections, middle):
            is_sure = max(detection.score for detection in group) > SURE_SCORE
            idlers = [idler for detection in group if (idler := self._examine(picture, detection, middle))]
            if len(idlers) == 1 and is_sure:
                idlers = self._with_partner(picture, idlers[0], middle)
            if len(idlers) == len(Side):
                return self._judge([self._second_look(picture, idlers[0], idlers[1], middle), idlers[1]], size)
            if idlers and is_sure:
                return self._judge(idlers, size)
            if is_sure:
                # The next set along would be put down to this one's position.
                return RobotReading(Status.UNCLEAR)
        return RobotReading(Status.NO_IDLER)

    def _is_calibrated_for(self, size: Floats) -> bool:
        if self.camera.picture_size:
            return self.camera.picture_size == tuple(size)
        return bool((np.array(self.camera.board.corners) <= size).all()) and self.view.shows_plane(size / 2)

    def _examine(self, picture: Pixels, detection: Detection, middle: Floats) -> Idler | None:
        side, close_up = detection.side, CloseUp(picture, detection.box, self.view.diameter_px(detection.middle))
        marks = self._landmarks(close_up, detection, middle)
        if marks is None or marks.confidence < MIN_CONFIDENCE:
            return None
        tip, edge = close_up.to_picture([marks.tip, marks.edge])
        return self._idler(side, detection.box, Landmarks(tip, edge, marks.confidence), middle)

    def _idler(self, side: Side, box: Floats, marks: Landmarks, middle: Floats) -> Idler | None:
        if not (_inside(marks.tip, 2 * middle) and _inside(marks.edge, 2 * middle)):
            return None
        exposed_mm = self.view.exposed_mm(side, marks.tip, marks.edge)
        if not 0 < exposed_mm < self.camera.wing_roll_mm:
            return None
        rim = self.view.rim_px(side, marks.tip, RIM, middle)
        return Idler(side, box, marks.tip, marks.edge, rim, exposed_mm, marks.confidence)

    def _with_partner(self, picture: Pixels, idler: Idler, middle: Floats) -> list[Idler]:
        """A dark roll that the detector missed may still be clear to the locator, if told where to look."""
        tip, exposed_mm = self.view.other_tip(idler.side, idler.tip), self.camera.spare_mm - idler.exposed_mm
        if exposed_mm <= 0 or not _inside(tip, 2 * middle):
            return [idler]
        side = Side(1 - idler.side)
        partner = self._examine(picture, Detection(side, 0, self.view.box_px(side, tip, exposed_mm, middle)), middle)
        if partner is None or partner.confidence < MIN_CONFIDENCE_ALONE:
            return [idler]
        pair = sorted([idler, partner], key=lambda each: each.side)
        return pair if self._agree(*pair) else [idler]

    def _landmarks(self, close_up: CloseUp, detection: Detection, middle: Floats) -> Landmarks | None:
        """The locator picks the right contours, and the camera's own pixels place them."""
        rough = self._networks.locator.locate(close_up.patch, detection.side)
        tip, edge = close_up.from_patch(rough.tip), close_up.from_patch(rough.edge)
        line = edge + np.linspace(-0.3, 0.3, 21)[:, None] * (close_up.diameter_px, 0)
        edge[1] += settle(close_up.pixels, line, SETTLING_PX * close_up.detail) or 0
        return Landmarks(self._fit_tip(close_up, detection.side, tip, middle), edge, rough.confidence)

    def _fit_tip(self, close_up: CloseUp, side: Side, tip: Floats, middle: Floats) -> Floats:
        def arc(top: Floats, turns: Floats) -> Floats:
            return close_up.from_picture(self.view.rim_px(side, close_up.to_picture(top), turns, middle))

        reach_px = SETTLING_PX * close_up.detail
        if side is Side.NEAR:  # only there is the end face in view
            tip = tip + fit_face(close_up.pixels, arc(tip, _FACE), close_up.diameter_px)
            reach_px /= 2
        return tip + np.array([0, settle(close_up.pixels, arc(tip, RIM[_CROWN]), reach_px) or 0])

    def _second_look(self, picture: Pixels, near: Idler, far: Idler, middle: Floats) -> Idler:
        """When the span and the belt's width both put the near tip elsewhere, a ring of dirt was taken for the rim.

        A worn belt changes the width alone, and is left as it was measured.
        """
        tip, edge, by_span = self.view.to_plane([near.tip, near.edge, self.view.other_tip(far.side, far.tip)])
        by_width = edge[1] + (tip[1] - edge[1]) * (self.camera.spare_mm - far.exposed_mm) / near.exposed_mm
        span_move_mm, width_move_mm = by_span[1] - tip[1], by_width - tip[1]
        if span_move_mm * width_move_mm <= 0 or abs(span_move_mm) < SPAN_NOISE * self.camera.span_mm:
            return near
        move_mm = min(span_move_mm, width_move_mm, key=abs)
        if abs(move_mm) > 0.3 * self.camera.idler_diameter_mm:  # no ring is that misleading: the camera file is wrong
            return near
        close_up = CloseUp(picture, near.box, self.view.diameter_px(near.tip))
        start = close_up.from_picture(self.view.to_picture([tip[0], tip[1] + move_mm]))
        found = close_up.to_picture(self._fit_tip(close_up, Side.NEAR, start, middle))
        return self._idler(Side.NEAR, near.box, Landmarks(found, near.edge, near.confidence), middle) or near

    def _judge(self, idlers: Sequence[Idler], size: Floats) -> RobotReading:
        used = tuple(idlers)
        if len(used) == len(Side) and not self._agree(*used):
            if min(idler.confidence for idler in used) >= MIN_CONFIDENCE_ALONE:
                return RobotReading(Status.INCONSISTENT, idlers=used)
            used = (max(used, key=lambda idler: idler.confidence),)
        if not self._partner_in_view(used[0], size):
            return RobotReading(Status.NO_IDLER)
        if len(used) == 1 and used[0].confidence < MIN_CONFIDENCE_ALONE:
            return RobotReading(Status.UNCLEAR, idlers=used)
        exposed_mm = {idler.side: idler.exposed_mm for idler in used}
        deviation_mm = self.view.deviation_mm(exposed_mm.get(Side.NEAR), exposed_mm.get(Side.FAR))
        return RobotReading(Status.OK, deviation_mm, used)

    def _agree(self, near: Idler, far: Idler) -> bool:
        span_mm = self.view.to_plane(far.tip)[1] - self.view.to_plane(near.tip)[1]
        width_error_mm = near.exposed_mm + far.exposed_mm - self.camera.spare_mm
        return bool(
            abs(span_mm / self.camera.span_mm - 1) < MAX_SPAN_ERROR
            and abs(width_error_mm) < MAX_WIDTH_ERROR * self.camera.belt_width_mm
        )

    def _partner_in_view(self, idler: Idler, size: Floats) -> bool:
        """A lone idler whose partner would be off the picture's side belongs to a neighbouring set."""
        return bool(0 < self.view.other_tip(idler.side, idler.tip)[0] < size[0])


class RunReader(RobotReader):
    """For one run, in order. A camera file may omit the picture's size, and a lone idler cannot reveal a wrong one.

    The first picture whose two idlers fit the calibration then sets it.
    """

    def measure(self, picture: Pixels) -> RobotReading:
        reading = super().measure(picture)
        if not self.camera.picture_size and reading.status is Status.OK and len(reading.idlers) == len(Side):
            self.camera = self.camera.model_copy(update={"picture_size": picture.shape[1::-1]})
        return reading


def _inside(point: Floats, last_px: Floats) -> bool:
    return bool((point > 1).all() and (point < last_px - 1).all())
