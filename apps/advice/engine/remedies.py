"""From each section's symptom to the work that a fitter should do. The rules are in docs/methods/remedies.md."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from apps.advice.engine import belt_map, skews
from apps.advice.engine.causes import Cause
from apps.advice.engine.symptoms import Symptom
from apps.advice.engine.verdict import judging_s
from apps.advice.engine.work import FIGURES, DoneWork, WorkKind, opposite
from apps.plant.engine import layout
from apps.plant.engine.description import ConveyorSpec, FrameAngles, SectionSpec

# How far along the belt two sections may lie and still see one drift: on one strand, and round a pulley, whose grip
# soon takes a drift out. Too long a reach only delays the second remedy by a visit.
STRAND_REACH_M, PULLEY_REACH_M = 1000, 60
# A drift fades as it travels. One that is this many times larger downstream has a cause of its own there.
OWN_CAUSE_RATIO = 2
# A step's size follows the belt's wander. It is another job only once it is out by this factor.
SAME_STEP_RATIO = 1.5
LOOK_UPSTREAM_M = 30  # a fault that steers the belt is usually within this distance of where the drift shows


class Code(StrEnum):
    SET_FRAME = "set_frame"
    SKEW_IDLERS = "skew_idlers"
    SQUARE_IDLERS = "square_idlers"
    CENTRE_LOAD = "centre_load"
    INSPECT_BELT = "inspect_belt"
    EASE_RAMP = "ease_ramp"
    CLEAN = "clean"
    INSPECT_IDLERS = "inspect_idlers"


_WORK = {
    Code.SKEW_IDLERS: WorkKind.SKEW,
    Code.SQUARE_IDLERS: WorkKind.SQUARE,
    Code.CENTRE_LOAD: WorkKind.CHUTE,
    Code.INSPECT_BELT: WorkKind.INSPECTION,
    Code.EASE_RAMP: WorkKind.RAMP,
    Code.CLEAN: WorkKind.CLEAN,
    Code.INSPECT_IDLERS: WorkKind.INSPECTION,
}
# Figures that may change while the job stays the same. The light running in a diagnosis comes and goes, and some faults
# throw the belt both ways.
_NOT_THE_JOB = {
    Code.SKEW_IDLERS: ("check_empty",),
    Code.SQUARE_IDLERS: ("runs",),
    Code.INSPECT_BELT: ("runs",),
    Code.EASE_RAMP: ("runs",),
}


@dataclass(frozen=True)
class Remedy:
    """A code with its figures, as the API gives it. Each has `runs`, the side that the belt is on, and `wait_s`."""

    code: Code
    figures: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code.value, **self.figures}

    @property
    def shared_as(self) -> str:
        """Equal for a conveyor's remedies that are one job, whichever section calls for them. Else empty."""
        if self.code is Code.INSPECT_BELT and self.figures["splice"]:
            return f"splice {self.figures['splice']}"  # English
        return self.code.value if self.code in (Code.INSPECT_BELT, Code.EASE_RAMP) else ""

    def is_same_job(self, other: "Remedy", conveyor: ConveyorSpec) -> bool:
        """Whether a card that was issued for one serves for the other too."""
        if self._job != other._job:
            return False
        if self.code is Code.SKEW_IDLERS:
            less_mm, more_mm = sorted(job.figures["move_mm"] * len(job.figures["idlers_m"]) for job in (self, other))
            return bool(more_mm <= SAME_STEP_RATIO * less_mm)
        if self.figures.get("belt_position_m") is None:
            return True
        places = (job.figures["belt_position_m"] / conveyor.revolution_m for job in (self, other))
        return bool(belt_map.apart(*places) <= belt_map.same_place_share(conveyor))

    @property
    def _job(self) -> dict[str, Any]:
        """What must be equal. A step may be spread over more sets or fewer, from the same first one."""
        left_out = ("move_mm", *_NOT_THE_JOB.get(self.code, ()))
        return {name: value for name, value in self.to_json().items() if name not in left_out} | {
            "idlers_m": list(self.figures.get("idlers_m", ()))[:1],
            "belt_position_m": self.figures.get("belt_position_m") is not None,
        }

    def as_work(self) -> tuple[WorkKind, dict[str, Any]]:
        """What a fitter who does as it says has done. Setting frames is recorded as their new angles instead."""
        kind = _WORK[self.code]
        return kind, {name: self.figures[name] for name in FIGURES.get(kind, ())}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Remedy":
        return cls(Code(stored["code"]), {name: value for name, value in stored.items() if name != "code"})


class Onset(NamedTuple):
    """A stretch of the carrying strand that a robot found off centre, from where the belt leaves the centre."""

    side: str
    start_m: float
    end_m: float


@dataclass(frozen=True)
class Case:
    """What is known of one section."""

    symptom: Symptom | None = None
    done: Sequence[DoneWork] = ()  # oldest first
    frame: FrameAngles | None = None  # the setting that a curve is advised
    no_frame_helps: bool = False
    like: Sequence[float] = ()  # the responses to a skew of other sections like it
    splice: str = ""  # the registered splice at its symptom's place on the belt


@dataclass(frozen=True)
class Plan:
    """By section code."""

    remedies: dict[str, Remedy]
    # Sections whose drift begins at another section, or that share its curve. They wait for that one's remedy.
    follows: dict[str, str]


def plan(conveyor: ConveyorSpec, cases: Mapping[str, Case], onsets: Sequence[Onset] = ()) -> Plan:
    """One remedy for each drift on a conveyor, placed where that drift begins."""
    off = [case.symptom for case in cases.values() if case.symptom and case.symptom.needs_work]
    forward = not (off and all(symptom.in_reverse for symptom in off))
    sections = [section for section in layout.in_order(conveyor) if section.code in cases][:: 1 if forward else -1]
    found = Plan({}, {})
    for index, section in enumerate(sections):
        if not _is_in_hand(case := cases[section.code]):
            continue
        drift = _drift_to(conveyor, sections, cases, index, forward=forward)
        on_curve = layout.sections_on_curve(conveyor, section)
        # A curve's idlers are set by their elevation, and are not skewed for the straight after it.
        origin = next((other for other in drift if not other.is_curve), section)
        first = (
            next((other for other in on_curve if cases.get(other.code, Case()).frame), section) if case.frame else None
        )
        leader = first or next((other for other in drift if _is_in_hand(cases[other.code])), section)
        leader = _chute_of(sections, cases, leader) or leader
        if leader is not section:
            if case.frame or (case.symptom and case.symptom.needs_work):
                found.follows[section.code] = leader.code
        elif remedy := _remedy(conveyor, section, case, origin, onsets):
            found.remedies[section.code] = remedy
    return found


def set_frame(conveyor: ConveyorSpec, section: SectionSpec, frame: FrameAngles) -> Remedy:
    """The work that gives a curve's frames this setting. `shim_mm` is negative where shim is to be taken out."""
    stretch_m = layout.curve_stretch_m(conveyor, section)
    total_mm, present_mm = (layout.shim_mm(conveyor, section, each.elevation_deg) for each in (frame, section.frame))
    raises = frame.elevation_deg >= section.frame.elevation_deg
    figures = {
        **{"elevation_deg": frame.elevation_deg, "trough_deg": frame.trough_deg, "strand": section.strand},
        **{"from_m": stretch_m and stretch_m[0], "to_m": stretch_m and stretch_m[1]},
        "frames": stretch_m and layout.frames_in(stretch_m, section.idler_spacing_m),
        **{"side": section.turns, "shim_mm": round(total_mm - present_mm), "total_shim_mm": round(total_mm)},
        "frame_width_mm": layout.frame_width_mm(conveyor, section),
    }
    return _made(conveyor, Code.SET_FRAME, section.turns if raises else opposite(section.turns), **figures)


def inspect_belt(conveyor: ConveyorSpec, deviation_mm: float, case: Case | None = None) -> Remedy:
    """Without a case, the piece of belt is not known yet."""
    symptom = case and case.symptom
    figures = {
        "splice": (case and case.splice) or None,
        "belt_position_m": symptom and symptom.belt_position_m,
        "growing": bool(symptom and symptom.growing),
    }
    return _made(conveyor, Code.INSPECT_BELT, _side(deviation_mm), **figures)


def ease_ramp(conveyor: ConveyorSpec, deviation_mm: float) -> Remedy:
    """For a belt that starts and stops throw this far."""
    return _made(conveyor, Code.EASE_RAMP, _side(deviation_mm))


def _chute_of(sections: list[SectionSpec], cases: Mapping[str, Case], section: SectionSpec) -> SectionSpec | None:
    """Where an off-centre load shows that may be this return section's drift too. It has no load to test that by."""
    size_mm = 0 if section.carries or section.is_curve else _offset_mm(cases[section.code])
    for other in sections:
        symptom = cases[other.code].symptom
        if size_mm and symptom and symptom.cause is Cause.LOADING and symptom.needs_work:
            return other if symptom.size_mm / size_mm >= 1 / OWN_CAUSE_RATIO else None
    return None


def _is_in_hand(case: Case) -> bool:
    """It has a remedy, or waits for the verdict on one."""
    waits = bool(case.done) and (case.done[-1].pending or _to_undo(case) is not None)
    return waits or bool(case.frame or (case.symptom and case.symptom.needs_work))


def _drift_to(
    conveyor: ConveyorSpec, sections: list[SectionSpec], cases: Mapping[str, Case], index: int, *, forward: bool
) -> list[SectionSpec]:
    """The neighbours that are off together with a section, from the first of them to itself."""
    drift, size_mm = [sections[index]], _offset_mm(cases[sections[index].code])
    # A curve makes its own offset.
    while size_mm and not drift[0].is_curve and len(drift) < len(sections):
        later, earlier = drift[0], sections[index - len(drift)]
        apart_m = (later.position_m - earlier.position_m) * (1 if later.carries == forward else -1)
        reach_m = STRAND_REACH_M if later.strand == earlier.strand and apart_m >= 0 else 0
        if later.strand != earlier.strand:
            pulley_m = 0 if later.carries == forward else conveyor.length_m
            apart_m, reach_m = sum(abs(each.position_m - pulley_m) for each in (later, earlier)), PULLEY_REACH_M
        case = cases[earlier.code]
        # Work upstream hides how far off that section was, so its verdict is waited for.
        earlier_mm = size_mm if case.done and case.done[-1].pending else _offset_mm(case)
        if not 0 <= apart_m <= reach_m or earlier_mm / size_mm < 1 / OWN_CAUSE_RATIO:
            break
        drift, size_mm = [earlier, *drift], earlier_mm
    # Where a drift goes right round the loop, it is taken to begin at the first section from the tail.
    is_ring = len(drift) == len(sections) > 1 and sections[0] is not drift[0] and _closes(conveyor, sections)
    return drift[drift.index(sections[0]) :] if is_ring else drift


def _closes(conveyor: ConveyorSpec, sections: list[SectionSpec]) -> bool:
    """Whether the two strands' sections are within reach of each other round both pulleys."""
    ends_m = [[each.position_m for each in sections if each.strand == strand] for strand in ("carry", "return")]
    return all(ends_m) and max(sum(map(min, ends_m)), 2 * conveyor.length_m - sum(map(max, ends_m))) <= PULLEY_REACH_M


def _offset_mm(case: Case) -> float:
    """What travels on with the belt. A splice or a ramp throws the belt at every section by itself."""
    symptom = case.symptom
    return 0 if not symptom or symptom.cause in (Cause.SPLICE, Cause.TRANSIENT) else symptom.size_mm


def _to_undo(case: Case) -> DoneWork | None:
    last = case.done[-1] if case.done else None
    can_undo = last and (last.kind is WorkKind.SKEW or (last.kind is WorkKind.CHUTE and last.figures.get("side")))
    return last if last and can_undo and last.worse and not last.undoes else None


def _remedy(
    conveyor: ConveyorSpec, section: SectionSpec, case: Case, origin: SectionSpec, onsets: Sequence[Onset]
) -> Remedy | None:
    symptom = case.symptom
    if case.frame:
        return set_frame(conveyor, section, case.frame)
    if not symptom or (case.done and case.done[-1].pending):
        return None
    runs = _side(symptom.size_mm)
    # A reversible belt's idlers go back to square, which its own remedy says.
    if (last := _to_undo(case)) and not (conveyor.reversible and last.kind is WorkKind.SKEW):
        if last.kind is WorkKind.CHUTE:
            return _made(conveyor, Code.CENTRE_LOAD, runs, side=opposite(last.figures["side"]), undo=True)
        back = {**last.figures, "toward": opposite(last.figures["toward"])}
        return _made(conveyor, Code.SKEW_IDLERS, runs, **back, undo=True, check_empty=False)
    if not symptom.needs_work:
        return None
    if symptom.cause is Cause.SPLICE:
        return inspect_belt(conveyor, symptom.size_mm, case)
    if symptom.cause is Cause.TRANSIENT:
        return ease_ramp(conveyor, symptom.size_mm)
    # Where the load is not known, a carrying strand that is off only at times is off when it is loaded.
    hidden_load = symptom.comes_and_goes and section.carries and not (symptom.load_tested or section.is_curve)
    if symptom.cause is Cause.LOADING or (hidden_load and not conveyor.reversible):
        return _made(conveyor, Code.CENTRE_LOAD, runs, side=runs, undo=False)
    starts_m = (
        onset.start_m for onset in onsets if onset.side == runs and onset.start_m <= origin.position_m <= onset.end_m
    )
    at_m = min(starts_m, default=origin.position_m) if origin.carries else origin.position_m
    return _idler_remedy(conveyor, section, case, symptom, origin, at_m)


def _idler_remedy(
    conveyor: ConveyorSpec, section: SectionSpec, case: Case, symptom: Symptom, origin: SectionSpec, at_m: float
) -> Remedy | None:
    """For a drift that begins at `at_m` on the strand of `origin`."""
    runs, spacing_m = _side(symptom.size_mm), origin.idler_spacing_m

    def upstream(count: int) -> layout.IdlerSets:
        return layout.idlers_upstream(conveyor, origin.strand, at_m, spacing_m, count, at_pulley=origin.at_pulley)

    def along(code: Code, **figures: Any) -> Remedy:
        strand, sets_m = upstream(math.ceil(LOOK_UPSTREAM_M / spacing_m))
        ends_m = [*sets_m, at_m if strand == origin.strand else conveyor.length_m * (strand == "carry")]
        if conveyor.reversible:
            ends_m += [max(at_m - LOOK_UPSTREAM_M, 0), min(at_m + LOOK_UPSTREAM_M, conveyor.length_m)]
        place = {"strand": strand, "from_m": round(min(ends_m), 1), "to_m": round(max(ends_m), 1)}
        return _made(conveyor, code, runs, **place, at_pulley=origin.at_pulley, **figures)

    if section.is_curve and not case.no_frame_helps:
        return None
    if symptom.cause is Cause.BUILD_UP:
        return along(Code.CLEAN)
    if conveyor.reversible and not section.is_curve and (symptom.cause is not Cause.STEP or symptom.comes_and_goes):
        return along(Code.SQUARE_IDLERS)
    if symptom.cause is Cause.STEP:
        return along(Code.INSPECT_IDLERS, reason="step")
    if section.is_curve:
        return along(Code.INSPECT_IDLERS, reason="no_setting")
    if symptom.comes_and_goes:
        return along(Code.INSPECT_IDLERS, reason="unsteady")
    if skews.answers_backwards(case.done):
        return along(Code.INSPECT_IDLERS, reason="backwards")
    strand, sets_m = upstream(skews.MOST_SETS)
    if not (step := skews.next_step(symptom.size_mm, sets_m, conveyor.belt_width_mm, case.done, case.like)):
        return along(Code.INSPECT_IDLERS, reason="skew_limit")
    move = {"strand": strand, "idlers_m": list(step.idlers_m), "side": runs, "toward": layout.runs_toward(strand)}
    check_empty = section.carries and not symptom.load_tested and not any(work.dose_mm for work in case.done)
    return _made(conveyor, Code.SKEW_IDLERS, runs, **move, move_mm=step.move_mm, undo=False, check_empty=check_empty)


def _made(conveyor: ConveyorSpec, code: Code, runs: str, **figures: Any) -> Remedy:
    return Remedy(code, {**figures, "runs": runs, "wait_s": math.ceil(judging_s(conveyor) / 60) * 60})


def _side(deviation_mm: float) -> str:
    return "right" if deviation_mm > 0 else "left"
