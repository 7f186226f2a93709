"""Keeping one open job card for each remedy that the stored diagnoses call for."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from apps.advice import advising, belt_maps, ledger
from apps.advice.diagnosing import Diagnosed
from apps.advice.engine import remedies
from apps.advice.engine.causes import Cause
from apps.advice.engine.remedies import Case, Onset, Remedy
from apps.advice.engine.symptoms import Symptom
from apps.advice.engine.verdict import Outcome
from apps.advice.job_cards import done_work
from apps.advice.models import JobCard
from apps.advice.work import CARDS_LOCK
from apps.inspections.models import Stretch
from apps.inspections.results import SAME_PLACE_M
from apps.jobs.locks import lock_until_commit
from apps.plant.current import StoredPlant, current_plant
from apps.plant.engine import layout
from apps.plant.engine.description import ConveyorSpec, SectionSpec

# Sections are alike if they are on the same strand, and their belts' widths differ by less than this factor.
LIKE_WIDTH_RATIO = 1.3

_Responses = dict[tuple[str, float], dict[str, float]]  # to a skew: by strand and belt width, then by section


class _Job(NamedTuple):
    conveyor: ConveyorSpec
    remedy: Remedy
    symptom: Symptom | None
    also_for: set[int]


class _Card(NamedTuple):
    pk: int
    remedy: Remedy
    also_for: set[int]


# Each conveyor's latest plan in this process, after what it was made from.
_plans: dict[str, tuple[object, remedies.Plan]] = {}


def refresh_cards(diagnosed: Diagnosed, budget_s: float, warning: Collection[int] = ()) -> None:
    """`warning` holds the sections that warn now. The budget is for curves whose advice must be worked out."""
    jobs, waiting = _wanted(diagnosed, budget_s, warning)
    cards = {pk: card for pk, card in _open_cards().items() if pk not in waiting}
    jobs = {pk: job for pk, job in jobs.items() if pk not in waiting}
    kept = {pk for pk in cards.keys() & jobs.keys() if cards[pk].remedy.is_same_job(jobs[pk].remedy, jobs[pk].conveyor)}
    if any(pk not in kept or cards[pk].also_for != jobs[pk].also_for for pk in cards.keys() | jobs.keys()):
        _issue(diagnosed.ledger, jobs, cards, kept)


def _wanted(diagnosed: Diagnosed, budget_s: float, warning: Collection[int]) -> tuple[dict[int, _Job], set[int]]:
    """The jobs by section id, and the sections that keep their card because their job is not known."""
    site, symptoms = diagnosed.ledger, diagnosed.symptoms
    stored, places = site.stored, site.stored.plant.section_by_code
    off = {code for code, symptom in symptoms.items() if symptom and symptom.needs_work}
    off |= {code for code, pk in stored.section_ids.items() if pk in warning}
    undoing = {code for code, own in site.sections.items() if own.work and own.work[-1].outcome == Outcome.WORSE}
    if not (conveyors := {places[code][0].code: places[code][0] for code in off | undoing}):
        return {}, set()
    curves = {
        other.code for code in off if places[code][1].is_curve for other in layout.sections_on_curve(*places[code])
    } & (off | symptoms.keys())
    advice = advising.for_job_cards(stored, curves, time.time(), time.monotonic() + budget_s)
    responses, onsets, splices = _responses(site), _onsets(stored, conveyors), belt_maps.splices(stored, conveyors)

    def case_of(conveyor: ConveyorSpec, section: SectionSpec) -> Case:
        symptom, own = symptoms.get(section.code), site.sections.get(section.code)
        answer = advice.get(section.code)
        return Case(
            symptom,
            frame=answer.frame if answer else None,
            no_frame_helps=bool(answer and answer.no_frame_helps),
            done=done_work(stored, section.code, own, diagnosed.latest_readings) if own else (),
            like=_like(conveyor, section, responses) if section.code in off else (),
            splice=belt_maps.splice_at(conveyor, splices[conveyor.code], symptom.belt_position_m if symptom else None),
        )

    jobs, waiting = {}, curves - advice.keys()
    for conveyor in conveyors.values():
        unplanned = {section.code for section in conveyor.sections}
        with advising.isolated(conveyor.code):
            cases = {section.code: case_of(conveyor, section) for section in conveyor.sections}
            plan = _plan(conveyor, cases, onsets[conveyor.code])
            for code, remedy in plan.remedies.items():
                also = {stored.section_ids[other] for other, leader in plan.follows.items() if leader == code}
                jobs[stored.section_ids[code]] = _Job(conveyor, remedy, cases[code].symptom, also)
            unplanned = set()
        waiting |= unplanned
    return jobs, {stored.section_ids[code] for code in waiting}


def _plan(conveyor: ConveyorSpec, cases: Mapping[str, Case], onsets: Sequence[Onset]) -> remedies.Plan:
    inputs = conveyor, cases, onsets
    if conveyor.code not in _plans or _plans[conveyor.code][0] != inputs:
        _plans[conveyor.code] = inputs, remedies.plan(*inputs)
    return _plans[conveyor.code][1]


def _open_cards() -> dict[int, _Card]:
    """By section id."""
    cards: dict[int, _Card] = {}
    rows = JobCard.objects.filter(closed_at=None).values_list("pk", "section", "remedy_data", "also_for")
    for pk, section_id, data, follower in rows:
        card = cards.setdefault(section_id, _Card(pk, Remedy.from_json(data), set()))
        if follower is not None:
            card.also_for.add(follower)
    return cards


@transaction.atomic
def _issue(site: ledger.SiteLedger, jobs: Mapping[int, _Job], cards: Mapping[int, _Card], kept: set[int]) -> None:
    lock_until_commit(CARDS_LOCK)
    if ledger.revisions() != site.revisions or current_plant() is not site.stored:
        return  # something was recorded meanwhile, which the next run takes into account
    for card in JobCard.objects.filter(pk__in=[cards[pk].pk for pk in cards.keys() - kept], closed_at=None):
        _close(site.stored, card, JobCard.Ending.REPLACED if card.section_id in jobs else JobCard.Ending.WITHDRAWN)
    for pk, job in jobs.items():
        if pk not in kept:
            card = JobCard.objects.create(
                section_id=pk,
                remedy_data=job.remedy.to_json(),
                cause=job.symptom.cause if job.symptom else Cause.UNKNOWN,
                deviation_mm=job.symptom.size_mm if job.symptom else None,
                issued_at=timezone.now(),
            )
            card.also_for.set(job.also_for)
        elif cards[pk].also_for != job.also_for:
            JobCard.objects.get(pk=cards[pk].pk).also_for.set(job.also_for)


def _close(stored: StoredPlant, card: JobCard, ending: str) -> None:
    """A card whose angles have been recorded on the section's own page is done too."""
    setting = stored.frame_settings.get(stored.codes("section").get(card.section_id, ""))
    asked = [card.remedy.figures.get(name) for name in ("elevation_deg", "trough_deg")]
    if setting and asked == [setting.elevation_deg, setting.trough_deg]:
        card.setting, ending = setting, JobCard.Ending.DONE
    card.closed_at, card.ending = timezone.now(), ending
    card.save()


def _responses(site: ledger.SiteLedger) -> _Responses:
    found: _Responses = defaultdict(dict)
    for code, own in site.sections.items():
        if own.response:
            conveyor, section = site.stored.plant.section_by_code[code]
            found[section.strand, conveyor.belt_width_mm][code] = own.response
    return found


def _like(conveyor: ConveyorSpec, section: SectionSpec, responses: _Responses) -> list[float]:
    found: dict[str, float] = {}
    for (strand, width_mm), own in responses.items():
        if strand == section.strand and 1 / LIKE_WIDTH_RATIO < width_mm / conveyor.belt_width_mm < LIKE_WIDTH_RATIO:
            found |= own
    found.pop(section.code, None)
    return list(found.values())


def _onsets(stored: StoredPlant, conveyors: Mapping[str, ConveyorSpec]) -> dict[str, list[Onset]]:
    """Where robots have seen a drift begin. Later steps go to the same place, until a new run says otherwise."""
    found, code_of = defaultdict(list), stored.codes("conveyor")
    stretches = Stretch.objects.filter(
        standing=True, inspection__conveyor__in=[stored.conveyor_ids[code] for code in conveyors]
    )
    for pk, side, onset_m, end_m in stretches.values_list("inspection__conveyor", "side", "onset_m", "end_m"):
        found[code_of[pk]].append(Onset(side, max(onset_m, 0), end_m + SAME_PLACE_M))
    return found
