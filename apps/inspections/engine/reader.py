"""From a robot's picture to the deviation at its most central idler set."""

from collections import deque
from dataclasses import replace
from statistics import median

import numpy as np

from apps.common.engine.arrays import Floats, Pixels
from apps.imaging.engine.frames import Unreadable, VideoFrame
from apps.inspections.engine.camera import RobotCamera
from apps.inspections.engine.checks import MAX_FRAME_MISFIT, MIN_CONFIDENCE_ALONE, agree, is_calibrated_for, judge
from apps.inspections.engine.closeup import CloseUp
from apps.inspections.engine.contours import fit_rim, settle
from apps.inspections.engine.detector import Detection
from apps.inspections.engine.frame_fit import FrameFit, fit_alone, fit_frame
from apps.inspections.engine.geometry import Side, View
from apps.inspections.engine.idler_sets import idler_sets
from apps.inspections.engine.locator import Landmarks
from apps.inspections.engine.readings import MeasuredIdler, RobotReading, Status
from apps.inspections.engine.weights import Networks, shipped

# The locator checks every candidate, so the detector may be generous.
CANDIDATE_SCORE = 0.35
SURE_SCORE = 0.85
MIN_CONFIDENCE = 0.5
SETTLING_PX = 0.6  # how far a contour may still move, in the locator's pixels
LEVEL_DEG = 1.5  # a frame this near the camera file's setting costs a lone idler about 2 mm
PLACES_KEPT = 25  # frames: enough to average the robot's sway away
REFIT = np.radians(2)  # a change of slope that moves a rim's foot by about a pixel

RIM = np.radians(np.linspace(-90, 90, 61))
_FACE = np.radians(np.linspace(-155, 155, 60))  # the bracket hides the rest
# Only the near roll shows its end face. At the far one the locator is seldom out, and brackets may mislead the fit.
_FITTED = {Side.NEAR: (_FACE, 100), Side.FAR: (RIM[1:], 300)}
_CROWN = slice(12, -12)  # of the rim: the part that is level enough to fix the tip's row


class RobotReader:
    """Use one for each run. It remembers what frames seen in full showed, which one idler alone does not."""

    def __init__(self, camera: RobotCamera, networks: Networks | None = None) -> None:
        self.camera, self.level = camera, View(camera)
        self.view, self._was_level = self.level, True
        self._trough_deg: float | None = None
        self._last_trough_deg: dict[float | None, float] = {}  # the last full frame's, by the one on record for it
        self._places_mm: deque[float] = deque(maxlen=PLACES_KEPT)
        self._networks = (networks or shipped()).folded()

    def read(self, frame: VideoFrame | Unreadable) -> RobotReading:
        return RobotReading(Status.UNREADABLE) if isinstance(frame, Unreadable) else self.measure(frame.colour())

    def measure(self, picture: Pixels, trough_deg: float | None = None) -> RobotReading:
        """`trough_deg` is the frames' trough at this place, if it is known and may differ from the camera file's."""
        self._trough_deg = trough_deg
        size = np.array(picture.shape[1::-1])
        if not is_calibrated_for(self.level, size):
            return RobotReading(Status.WRONG_SIZE)
        middle = (size - 1) / 2
        detections = self._networks.detector.detect(picture, CANDIDATE_SCORE)
        for group in idler_sets(self.level, detections, middle):
            is_sure = max(detection.score for detection in group) > SURE_SCORE
            idlers = [idler for detection in group if (idler := self._examine(picture, detection, middle))]
            if len(idlers) == 1 and is_sure:
                idlers = self._with_partner(picture, idlers[0], middle)
            if len(idlers) == len(Side) or (idlers and is_sure):
                return self._judge(picture, idlers, middle)
            if is_sure:
                # The next set along would be put down to this one's position.
                return RobotReading(Status.UNCLEAR)
        return RobotReading(Status.NO_IDLER)

    def _judge(self, picture: Pixels, idlers: list[MeasuredIdler], middle: Floats) -> RobotReading:
        if len(idlers) < len(Side):
            return self._judge_alone(idlers[0], middle)
        before = self.view
        view, fitted, frame = self._on_their_frame(idlers, middle)
        if max(abs(now.slope - then.slope) for now, then in zip(view.stances, before.stances, strict=True)) > REFIT:
            # A rim's shape depends on the roll's slope, so it is fitted again.
            self.view = view
            again = [self._examine(picture, Detection(idler.side, 0, idler.box), middle) for idler in idlers]
            view, fitted, frame = self._on_their_frame(
                [new or old for new, old in zip(again, idlers, strict=True)], middle
            )
        if frame.misfit > MAX_FRAME_MISFIT or not agree(view, *fitted):
            self.view = before
            if min(idler.confidence for idler in idlers) >= MIN_CONFIDENCE_ALONE:
                return RobotReading(Status.INCONSISTENT, idlers=tuple(idlers))
            return self._judge_alone(max(idlers, key=lambda idler: idler.confidence), middle)
        self._places_mm.append(frame.place_mm)
        self._last_trough_deg = {self._trough_deg: frame.trough_deg}
        self._was_level = self._is_level(frame.bank_deg, frame.trough_deg)
        self.view = self.level if self._was_level else view
        return replace(judge(view, fitted, middle), bank_deg=frame.bank_deg, trough_deg=frame.trough_deg)

    def _judge_alone(self, idler: MeasuredIdler, middle: Floats) -> RobotReading:
        """A banked frame may follow a level one, so the idler's own tip must also lie where a level frame's does."""
        trough_deg = self._last_trough_deg.get(self._trough_deg, self._trough_deg or self.camera.trough_deg)
        frame = fit_alone(self.level, idler, middle, trough_deg, median(self._places_mm or [0]))
        is_level = self._was_level and self._is_level(frame.seeming_bank_deg, trough_deg)
        view = self.level if is_level else self.level.of_frame(frame.stances)
        fitted = replace(idler, exposed_mm=view.exposed_mm(idler.side, idler.tip, idler.edge))
        return judge(view, [fitted], middle, is_level=is_level)

    def _is_level(self, bank_deg: float, trough_deg: float) -> bool:
        return max(abs(bank_deg), abs(trough_deg - self.camera.trough_deg)) < LEVEL_DEG

    def _on_their_frame(self, pair: list[MeasuredIdler], middle: Floats) -> tuple[View, list[MeasuredIdler], FrameFit]:
        frame = fit_frame(self.level, pair[0], pair[1], middle, self._trough_deg)
        view = self.level.of_frame(frame.stances)
        fitted = [replace(idler, exposed_mm=view.exposed_mm(idler.side, idler.tip, idler.edge)) for idler in pair]
        return view, fitted, frame

    def _examine(self, picture: Pixels, detection: Detection, middle: Floats) -> MeasuredIdler | None:
        side, close_up = detection.side, CloseUp(picture, detection.box, self.view.diameter_px(detection.middle))
        marks = self._landmarks(close_up, detection, middle)
        if marks is None or marks.confidence < MIN_CONFIDENCE:
            return None
        tip, edge = close_up.to_picture([marks.tip, marks.edge])
        return self._idler(side, detection.box, replace(marks, tip=tip, edge=edge), middle)

    def _idler(self, side: Side, box: Floats, marks: Landmarks, middle: Floats) -> MeasuredIdler | None:
        if not (_inside(marks.tip, 2 * middle) and _inside(marks.edge, 2 * middle)):
            return None
        exposed_mm = self.view.exposed_mm(side, marks.tip, marks.edge)
        if not 0 < exposed_mm < self.camera.wing_roll_mm:
            return None
        rim = self.view.rim_px(side, marks.tip, RIM, middle)
        return MeasuredIdler(side, box, marks.tip, marks.edge, rim, exposed_mm, marks.confidence, marks.tip_doubt)

    def _with_partner(self, picture: Pixels, idler: MeasuredIdler, middle: Floats) -> list[MeasuredIdler]:
        """A dark roll that the detector missed may still be clear to the locator, if told where to look."""
        tip, exposed_mm = self.view.other_tip(idler.side, idler.tip), self.camera.spare_mm - idler.exposed_mm
        if exposed_mm <= 0 or not _inside(tip, 2 * middle):
            return [idler]
        side = Side(1 - idler.side)
        partner = self._examine(picture, Detection(side, 0, self.view.box_px(side, tip, exposed_mm, middle)), middle)
        if partner is None or partner.confidence < MIN_CONFIDENCE_ALONE:
            return [idler]
        pair = sorted([idler, partner], key=lambda each: each.side)
        view, fitted, frame = self._on_their_frame(pair, middle)
        return pair if frame.misfit < MAX_FRAME_MISFIT and agree(view, *fitted) else [idler]

    def _landmarks(self, close_up: CloseUp, detection: Detection, middle: Floats) -> Landmarks | None:
        """The locator picks the right contours, and the camera's own pixels place them."""
        rough = self._networks.locator.locate(close_up.patch, detection.side)
        tip, edge = close_up.from_patch(rough.tip), close_up.from_patch(rough.edge)
        line = edge + np.linspace(-0.3, 0.3, 21)[:, None] * (close_up.diameter_px, 0)
        edge[1] += settle(close_up.pixels, line, SETTLING_PX * close_up.detail) or 0
        tip, doubt = self._fit_tip(close_up, detection.side, tip, middle)
        return Landmarks(tip, edge, rough.confidence, doubt)

    def _fit_tip(self, close_up: CloseUp, side: Side, tip: Floats, middle: Floats) -> tuple[Floats, float]:
        def arc(top: Floats, turns: Floats) -> Floats:
            return close_up.from_picture(self.view.rim_px(side, close_up.to_picture(top), turns, middle))

        turns, straying_cost = _FITTED[side]
        shift, doubt = fit_rim(close_up.pixels, arc(tip, turns), close_up.diameter_px, straying_cost)
        tip = tip + shift
        tip[1] += settle(close_up.pixels, arc(tip, RIM[_CROWN]), SETTLING_PX * close_up.detail) or 0
        return tip, doubt


def _inside(point: Floats, last_px: Floats) -> bool:
    return bool((point > 1).all() and (point < last_px - 1).all())
