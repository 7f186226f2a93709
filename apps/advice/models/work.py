"""Job cards, the work that was done, and the verdict on each change."""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext

from apps.advice.engine import remedy_messages
from apps.advice.engine.remedies import Remedy
from apps.advice.engine.verdict import Outcome
from apps.advice.engine.work import TITLES, DoneWork, WorkKind
from apps.plant.models import FrameSetting, Section


class JobCard(models.Model):
    """One remedy, under a number. What it asks for never changes, so a printed card can be marked done days later."""

    class Ending(models.TextChoices):
        DONE = "done"
        REPLACED = "replaced"
        WITHDRAWN = "withdrawn"

    section = models.ForeignKey(Section, models.CASCADE, related_name="+")
    remedy_data = models.JSONField()
    cause = models.CharField(max_length=20)
    deviation_mm = models.FloatField(null=True, help_text="The size of the symptom when it was issued.")
    # The sections whose drift this remedy should end too.
    also_for = models.ManyToManyField(Section, related_name="+")
    issued_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    ending = models.CharField(max_length=10, choices=Ending, blank=True)
    setting = models.ForeignKey(FrameSetting, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_open_card", fields=["section"], condition=models.Q(closed_at=None))
        ]
        indexes = [models.Index(name="cards_by_closing", fields=["closed_at"])]

    def __str__(self) -> str:
        return f"job card {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("job-card", args=[self.pk])

    @property
    def remedy(self) -> Remedy:
        return Remedy.from_json(self.remedy_data)

    @property
    def title(self) -> str:
        return gettext(remedy_messages.TITLES[self.remedy.code])

    @property
    def text(self) -> str:
        return str(remedy_messages.words(self.remedy))

    @property
    def remedy_with_text(self) -> dict[str, Any]:
        return {**self.remedy_data, "text": self.text}


class Work(models.Model):
    """Anything but a frame's setting that was done for a section. A mistaken record is withdrawn, and kept."""

    section = models.ForeignKey(Section, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20, choices=[(kind.value, title) for kind, title in TITLES.items()])
    figures = models.JSONField(default=dict)
    note = models.CharField(max_length=500, blank=True)
    undoes = models.BooleanField(default=False, help_text="It took back the work before it.")
    job_card = models.ForeignKey(JobCard, models.SET_NULL, null=True, related_name="work")
    done_at = models.DateTimeField()
    done_by = models.CharField(max_length=150)
    recorded_at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.CharField(max_length=150, blank=True)
    withdrawn_reason = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["done_at", "id"]

    def __str__(self) -> str:
        return self.kind

    @property
    def done(self) -> DoneWork:
        """Before its verdict."""
        return DoneWork(WorkKind(self.kind), self.figures, self.undoes, pending=True)

    @property
    def text(self) -> str:
        return str(remedy_messages.work_words(self.done))


STANDING = models.Q(withdrawn_at=None)


class Judged(models.Model):
    """How a change turned out. Deviations are positive to the right."""

    outcome = models.CharField(
        max_length=20, choices=[(outcome.value, outcome.replace("_", " ").capitalize()) for outcome in Outcome]
    )
    reason = models.CharField(max_length=200)
    reason_data = models.JSONField(null=True)
    revolutions_before = models.IntegerField()
    revolutions_after = models.IntegerField()
    before_left_mm = models.FloatField(null=True)
    before_right_mm = models.FloatField(null=True)
    after_left_mm = models.FloatField(null=True)
    after_right_mm = models.FloatField(null=True)
    shift_mm = models.FloatField(null=True)
    shift_error_mm = models.FloatField(null=True)
    gain = models.FloatField(null=True, help_text="The measured shift over the modelled one.")
    gain_error = models.FloatField(null=True)
    # The change and the times that were judged. If someone corrects them, the verdict is made again.
    fingerprint = models.TextField()
    made_s = models.FloatField()
    read_to_s = models.FloatField()
    rewrites = models.BigIntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.outcome


class Verdict(Judged):
    setting = models.OneToOneField(FrameSetting, models.CASCADE, primary_key=True, related_name="verdict")


class WorkVerdict(Judged):
    work = models.OneToOneField(Work, models.CASCADE, primary_key=True, related_name="verdict")


class LedgerRevision(models.Model):
    """Changes with a section's work and verdicts, so that routines read its ledger again only then."""

    section = models.OneToOneField(Section, models.CASCADE, primary_key=True, related_name="+")
    token = models.UUIDField()

    def __str__(self) -> str:
        return str(self.token)

    @staticmethod
    def renew(section_ids: Iterable[int]) -> None:
        """To be called in the transaction that makes the change."""
        rows = [LedgerRevision(pk=pk, token=uuid4()) for pk in sorted(set(section_ids))]
        LedgerRevision.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["section"], update_fields=["token"]
        )
