"""What the open job cards, and the work that waits for its verdict, say of a section."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from apps.advice import ledger, stored_traces
from apps.advice.engine.remedies import Remedy
from apps.advice.engine.verdict import Outcome
from apps.advice.engine.work import DoneWork
from apps.advice.ledger import SectionLedger
from apps.advice.models import JobCard, Work
from apps.plant.current import StoredPlant
from apps.readings.queries import LatestValue

# No verdict is waited for from a sensor that has been silent this much longer than others on its belt.
SILENT_S = 600


class Standing(NamedTuple):
    """By section code."""

    remedies: dict[str, Remedy]
    follows: dict[str, str]
    judging: set[str]


def standing(stored: StoredPlant, codes: Collection[str]) -> Standing:
    """What the open cards say of these sections. Each remedy has its card's number as the figure `job_card`."""
    ids, code_of = [stored.section_ids[code] for code in codes], stored.codes("section")
    cards = JobCard.objects.filter(Q(section__in=ids) | Q(also_for__in=ids), closed_at=None, section__in=code_of)
    found = Standing({}, {}, set())
    for pk, section_id, data, follower in cards.values_list("pk", "section", "remedy_data", "also_for"):
        found.remedies[code_of[section_id]] = Remedy.from_json({**data, "job_card": pk})
        if follower in code_of:
            found.follows[code_of[follower]] = code_of[section_id]
    belts = {stored.plant.section_by_code[code][0].code for code in codes if code not in found.remedies}
    # The live cycle asks each second, so work that has its verdict is not read.
    unjudged = Work.objects.filter(
        Q(verdict=None) | Q(verdict__outcome=Outcome.NOT_ENOUGH_DATA),
        section__conveyor__in=[stored.conveyor_ids[code] for code in belts],
        done_at__gt=timezone.now() - timedelta(seconds=ledger.LONGEST_STOP_S),
    )
    waiting = {code_of[pk] for pk in unjudged.values_list("section", flat=True) if pk in code_of}
    latest = stored_traces.latest_deviations(stored) if waiting else {}
    for code, own in ledger.of_sections(stored, waiting).items():
        if (done := done_work(stored, code, own, latest)) and done[-1].pending:
            found.judging.update(section.code for section in stored.plant.section_by_code[code][0].sections)
    return found


def open_card_for(section_id: int) -> JobCard | None:
    """The section's own, or else the one that it waits for."""
    cards = JobCard.objects.filter(closed_at=None)
    return cards.filter(section=section_id).first() or cards.filter(also_for=section_id).first()


def done_work(stored: StoredPlant, code: str, own: SectionLedger, latest: Mapping[str, LatestValue]) -> list[DoneWork]:
    """A section's work, oldest first. `latest` has the newest readings of the sections on its belt."""
    done = own.done
    if done and done[-1].pending:
        sections = stored.plant.section_by_code[code][0].sections
        read_s = {other.code: latest[other.code].time_s if other.code in latest else 0 for other in sections}
        done[-1] = replace(done[-1], pending=read_s[code] > max(read_s.values()) - SILENT_S)
    return done
