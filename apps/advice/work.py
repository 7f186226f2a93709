"""Recording work, and withdrawing a record that was wrong."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max, OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.advice.engine.remedies import Code
from apps.advice.engine.trace import HISTORY_S
from apps.advice.engine.work import FIGURES, WorkKind
from apps.advice.models import JobCard, LedgerRevision, Work, advice_restarted
from apps.advice.models.work import STANDING
from apps.common.engine.errors import InputError
from apps.common.engine.messages import words
from apps.jobs.locks import lock_until_commit
from apps.plant.adjustments import EARLIEST, record_adjustment
from apps.plant.current import StoredPlant
from apps.plant.models import FrameSetting, Section

# Held by whatever opens or closes a job card.
CARDS_LOCK = "job cards"  # English


@transaction.atomic
def record_work(
    section: Section,
    kind: WorkKind,
    figures: Mapping[str, Any],
    *,
    by: str,
    note: str = "",
    done_at: datetime | None = None,
    card: JobCard | None = None,
    undoes: bool = False,
) -> Work:
    """Work for a `card` closes it, whether or not it is what the card asked for."""
    lock_until_commit(CARDS_LOCK)
    now, own = timezone.now(), {name: figures[name] for name in FIGURES.get(kind, ()) if figures.get(name) is not None}
    if done_at and not EARLIEST < done_at <= now:
        raise InputError(_("Record work once it has been done, not ahead of time."))
    if kind is WorkKind.SKEW:
        own = {"strand": section.strand, **own}
        if len(own) < len(FIGURES[kind]):
            raise InputError(
                _("For a skew, give the idlers' positions, the end that was moved, which way and how far.")
            )
        if max(own["idlers_m"]) > (length_m := section.conveyor.length_m):
            raise InputError(words("The idlers must lie within the conveyor's {length_m:g} m.", length_m=length_m))
    if kind is WorkKind.OTHER and not note:
        raise InputError(_("Say in the note what was done."))
    present = JobCard.objects.filter(section=section, closed_at=None).first()
    if present and (card or kind in (WorkKind.SPLICE, WorkKind.RAMP)):
        _take_over_same_job(present)
    if card:
        _close(card, now)
    times = {"done_at": done_at or now, "recorded_at": now}
    work = Work.objects.create(
        section=section, kind=kind, figures=own, note=note, undoes=undoes, job_card=card, done_by=by, **times
    )
    # The section's present card was made before this work, unless the work is being recorded long afterwards.
    touched = [section.pk, *(present.also_for.values_list("pk", flat=True) if present else ())]
    outdated = JobCard.objects.filter(section__in=touched, closed_at=None)
    outdated.update(closed_at=now, ending=JobCard.Ending.WITHDRAWN)
    _announce(touched)
    return work


@transaction.atomic
def mark_done(card: JobCard, *, by: str, note: str = "", done_at: datetime | None = None) -> None:
    """Record that a card was carried out as it stands."""
    remedy = card.remedy
    if remedy.code is not Code.SET_FRAME:
        undoes = bool(remedy.figures.get("undo"))
        record_work(card.section, *remedy.as_work(), by=by, note=note, done_at=done_at, card=card, undoes=undoes)
        return
    lock_until_commit(CARDS_LOCK)
    _close(card, timezone.now())
    angles = {name: remedy.figures[name] for name in ("elevation_deg", "trough_deg")}
    card.setting = record_adjustment(card.section, **angles, set_at=done_at, note=note, by=by)
    card.save(update_fields=["setting"])


@transaction.atomic
def withdraw_work(work: Work, reason: str, *, by: str) -> None:
    """The record stays, with who withdrew it and why. Its card can be marked done again."""
    lock_until_commit(CARDS_LOCK)
    work.refresh_from_db()
    if work.withdrawn_at:
        raise InputError(_("That record has been withdrawn already."))
    work.withdrawn_at, work.withdrawn_by, work.withdrawn_reason = timezone.now(), by, reason
    work.save()
    JobCard.objects.filter(pk=work.job_card_id or 0).update(ending=JobCard.Ending.WITHDRAWN)
    _announce([work.section_id])


def worked_at_s(section_ids: Collection[int], *, changing: bool = False) -> dict[int, float]:
    """When each section last had work done, for those that have. With `changing`, an inspection does not count."""
    work = Work.objects.filter(STANDING, section__in=section_ids).order_by()
    work = work.exclude(kind=WorkKind.INSPECTION) if changing else work
    return {pk: done_at.timestamp() for pk, done_at in work.values_list("section").annotate(Max("done_at"))}


def restarted_at_s(stored: StoredPlant, worked_s: Mapping[int, float]) -> dict[int, float]:
    """When each section last had work done (`worked_s`), or the card that it waited for had.

    Only the running since then counts.
    """
    now, code_of, found = timezone.now(), stored.codes("section"), dict(worked_s)
    own, until = Q(section=OuterRef("section")), Coalesce(OuterRef("closed_at"), Value(now))
    work = Work.objects.filter(own, STANDING, done_at__lte=until).order_by("-done_at").values("done_at")
    settings = FrameSetting.objects.filter(own, set_at__lte=until).order_by("-set_at").values("set_at")
    is_recent = Q(closed_at=None) | Q(closed_at__gte=now - timedelta(seconds=HISTORY_S))
    cards = JobCard.objects.filter(is_recent, also_for__isnull=False)
    rows = cards.values_list("also_for", "issued_at", Subquery(work[:1]), Subquery(settings[:1]))
    for pk, issued_at, done_at, set_at in rows:
        # A curve's own readings are moved to its new setting, so they still count.
        is_straight = pk in code_of and not stored.plant.section_by_code[code_of[pk]][1].is_curve
        for moment in (done_at, is_straight and set_at):
            if moment and moment >= issued_at and pk in code_of:
                found[pk] = max(found.get(pk, 0), moment.timestamp())
    return found


def _take_over_same_job(card: JobCard) -> None:
    """A splice or a ramp has a card at each section that sees it. Work for one of them is work for all."""
    others = JobCard.objects.filter(section__conveyor=card.section.conveyor_id, closed_at=None).exclude(pk=card.pk)
    if shared_as := card.remedy.shared_as:
        card.also_for.add(*(other.section_id for other in others if other.remedy.shared_as == shared_as))


def _close(card: JobCard, now: datetime) -> None:
    card.refresh_from_db()
    if card.ending == JobCard.Ending.DONE:
        raise InputError(_("This job card has been marked done already."))
    card.closed_at, card.ending = card.closed_at or now, JobCard.Ending.DONE
    card.save(update_fields=["closed_at", "ending"])


def _announce(section_ids: Collection[int]) -> None:
    LedgerRevision.renew(section_ids)
    for pk in section_ids:
        advice_restarted.send(Section, section_id=pk)
