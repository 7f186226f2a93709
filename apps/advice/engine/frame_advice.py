"""Which frame setting to advise, weighed by running time. The rules are in docs/methods/mechanics.md."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from apps.advice.engine import messages
from apps.advice.engine.causes import Cause
from apps.advice.engine.remedies import Remedy, ease_ramp, set_frame
from apps.advice.engine.remedy_messages import shimming
from apps.advice.engine.whatif import POINT, Prediction, Shares, WhatIf, for_all
from apps.common.engine.messages import EMPTY, Message, sentences
from apps.plant.engine import mechanics
from apps.plant.engine.description import ConveyorSpec, FrameAngles, SectionSpec

# Of the running time. A splice, with the belt that it pulls along, is rarely more of a revolution.
SPLICE_SHARE = 0.05
_RUNNING, _STEADY = attrgetter("running"), attrgetter("steady")


@dataclass(frozen=True)
class Advice:
    message: Message
    frame: FrameAngles | None = None  # the setting to change to; never the present one
    clears: bool = False  # steady running is predicted to stay inside the warning levels
    # At the advised setting and at the present one. Only with a setting.
    predicted: Shares | None = None
    present: Shares | None = None
    remedy: Remedy | None = None

    @property
    def text(self) -> str:
        return str(self.message)

    @property
    def no_frame_helps(self) -> bool:
        return not (self.frame or self.clears or self.message in (messages.MAY_PASS(), messages.NO_STEADY_RUNNING()))

    def setting(self) -> dict[str, Any] | None:
        """The advised setting as the API gives it, with its predicted shares of the running time."""
        if not (self.frame and self.predicted and self.present):
            return None
        return {
            "elevation_deg": self.frame.elevation_deg,
            "trough_deg": self.frame.trough_deg,
            "clears": self.clears,
            "text": self.text,
            "beyond_limit": round(self.predicted.limit, 4),
            "beyond_warning": round(self.predicted.warning, 4),
            "beyond_limit_now": round(self.present.limit, 4),
            "beyond_warning_now": round(self.present.warning, 4),
        }

    def to_json(self) -> dict[str, Any]:
        """Plain data, from which `from_json` makes equal advice."""
        frame, remedy = self.frame and dict(self.frame), self.remedy and self.remedy.to_json()
        return {**vars(self), "message": self.message.to_json(), "frame": frame, "remedy": remedy}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Advice":
        frame = stored["frame"] and FrameAngles(**stored["frame"])
        predicted, present = (stored[name] and Shares(*stored[name]) for name in ("predicted", "present"))
        remedy = stored["remedy"] and Remedy.from_json(stored["remedy"])
        return cls(Message.from_json(stored["message"]), frame, stored["clears"], predicted, present, remedy)


def advise(
    conveyor: ConveyorSpec, section: SectionSpec, prediction: Prediction, *, swings_repeat: bool = False
) -> Advice:
    """What to do about a curve that warns. `section.frame` is the present setting.

    `swings_repeat` says that a splice or camber has been diagnosed. That leaves the frame alone, unless the belt also
    runs off centre. An answer with `clears` and no setting says nothing of where the belt is at this moment.
    """
    if not (present := prediction.at(section.frame)):
        return Advice(messages.NO_STEADY_RUNNING())
    safe = [what_if for what_if in prediction.what_ifs if what_if.overshot.limit < present.steady.limit + POINT]
    best = _best_for_steady_running(safe, present)
    if best and prediction.doubtful:
        harmless = [what_if for what_if in safe if _no_worse(what_if.without_offset, present.without_offset)]
        if not (best := _best_for_steady_running(harmless, present)):
            return Advice(messages.MAY_PASS())
    if best and swings_repeat and not _centres(best, present):
        best = None
    ramps = _ramps(conveyor, section, best or present, prediction)
    if best:
        remedy = set_frame(conveyor, section, best.frame)
        message = sentences(
            instruction(section.frame, best.frame),
            _gain(best, present),
            shimming(remedy.figures),
            _cost(section, best, present),
            EMPTY if best.clears else messages.STILL_WARNS(warning_percent=_percent(best.running.warning)),
            ramps,
            _unseen_load(section, best, prediction),
        )
        return Advice(message, best.frame, best.clears, best.running, present.running, remedy)
    if present.clears:
        return Advice(ramps, clears=True, remedy=ease_ramp(conveyor, present.ramp_peak_mm or 0) if ramps else None)
    unsolved = len(prediction.what_ifs) == 1 < len(section.settings)
    check = messages.CHECK_MODEL() if unsolved else _what_to_check(section, present)
    return Advice(sentences(messages.NO_FIX(), check, ramps))


def advise_curve(
    conveyor: ConveyorSpec, section: SectionSpec, predictions: Sequence[Prediction], causes: Iterable[Cause]
) -> Advice:
    """From the predictions and the diagnosed causes of all the sections that watch one curve."""
    return advise(conveyor, section, for_all(predictions, section.frame), swings_repeat=Cause.SPLICE in causes)


def instruction(present: FrameAngles, wanted: FrameAngles) -> Message:
    """The change in a fitter's words: "Raise the frame to 4°."."""
    trough = messages.SET_TROUGH(trough_deg=wanted.trough_deg) if wanted.trough_deg != present.trough_deg else EMPTY
    if wanted.elevation_deg == present.elevation_deg:
        return trough
    move = messages.RAISE if wanted.elevation_deg > present.elevation_deg else messages.LOWER
    return sentences(trough, move(elevation_deg=wanted.elevation_deg))


def _best_for_steady_running(what_ifs: Sequence[WhatIf], present: WhatIf) -> WhatIf | None:
    """Starts and stops count in the choice, but are no reason for a change that steady running does not gain from."""
    if not _gains((for_steady := _best(what_ifs, present, _STEADY)).steady, present.steady):
        return None
    best = _best(what_ifs, present, _RUNNING)
    return best if _gains(best.running, present.running) and _gains(best.steady, present.steady) else for_steady


def _best(what_ifs: Sequence[WhatIf], present: WhatIf, shares: Callable[[WhatIf], Shares]) -> WhatIf:
    for count in range(len(Shares._fields)):
        least = min(shares(what_if)[count] for what_if in what_ifs)
        what_ifs = [what_if for what_if in what_ifs if shares(what_if)[count] < least + POINT]

    def effort(what_if: WhatIf) -> tuple[bool, float, float, Shares]:
        trough_deg = abs(what_if.frame.trough_deg - present.frame.trough_deg)
        elevation_deg = round(abs(what_if.frame.elevation_deg - present.frame.elevation_deg), 6)
        return trough_deg > 0, trough_deg, elevation_deg, shares(what_if)

    return min(what_ifs, key=effort)


def _gains(new: Shares, old: Shares) -> bool:
    return old.limit - new.limit >= POINT or (old.warning - new.warning >= POINT and new.limit - old.limit < POINT)


def _no_worse(new: Shares, old: Shares) -> bool:
    return new.limit - old.limit < POINT and new.warning - old.warning < POINT


def _centres(best: WhatIf, present: WhatIf) -> bool:
    """Whether the setting brings the belt nearer the centre, and gains more than the passing of a splice."""
    gain = max(present.steady.limit - best.steady.limit, present.lasting.warning - best.lasting.warning)
    return best.off_centre_mm < present.off_centre_mm and gain >= SPLICE_SHARE


def _percent(share: float) -> int:
    return round(100 * share)


def _gain(best: WhatIf, present: WhatIf) -> Message:
    if present.running.limit - best.running.limit >= POINT:
        return messages.GAIN_LIMIT(percent=_percent(best.running.limit), now_percent=_percent(present.running.limit))
    return messages.GAIN_WARNING(percent=_percent(best.running.warning), now_percent=_percent(present.running.warning))


def _cost(section: SectionSpec, best: WhatIf, present: WhatIf) -> Message:
    """The side towards which the belt is moved, if that side warns more."""
    more_left = best.warning_left - present.warning_left
    more_right = best.steady.warning - present.steady.warning - more_left
    if max(more_left, more_right) < POINT:
        return EMPTY
    return messages.COST(position=messages.position(section, best.left_mm if more_left > more_right else best.right_mm))


def _ramps(conveyor: ConveyorSpec, section: SectionSpec, what_if: WhatIf, prediction: Prediction) -> Message:
    if (peak_mm := what_if.ramp_peak_mm) is None:
        return EMPTY
    past_tip = mechanics.is_past_tip(conveyor, section, peak_mm)
    if not past_tip and -what_if.levels.limit_left_mm <= peak_mm <= what_if.levels.limit_right_mm:
        return EMPTY
    bound = messages.PAST_TIP() if past_tip else messages.PAST_LIMIT()
    said = messages.RAMP_PEAK if prediction.ramps_timed else messages.SWING_PEAK
    return sentences(said(position=messages.position(section, peak_mm), bound=bound), messages.EASE_RAMP())


def _unseen_load(section: SectionSpec, best: WhatIf, prediction: Prediction) -> Message:
    for basis, deviation_mm, said in (
        (prediction.empty_basis, best.empty_mm, messages.UNSEEN_EMPTY),
        (prediction.loaded_basis, best.loaded_mm, messages.UNSEEN_LOADED),
    ):
        inside = deviation_mm is None or -best.levels.warning_left_mm <= deviation_mm <= best.levels.warning_right_mm
        if basis == "model" and not inside:
            return said(position=messages.position(section, deviation_mm or 0))
    return EMPTY


def _what_to_check(section: SectionSpec, present: WhatIf) -> Message:
    levels = present.levels
    if present.right_mm - present.left_mm > levels.warning_left_mm + levels.warning_right_mm:
        return messages.CHECK_SWING()
    runs_right = present.warning_left < present.steady.warning / 2
    return messages.CHECK_INWARD() if runs_right == (section.turns == "right") else messages.CHECK_OUTWARD()
