import uuid
from datetime import UTC, datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.plant.models import Conveyor, Section

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)


class Severity(models.TextChoices):
    WARNING = "warning"
    CRITICAL = "critical"


class Alarm(models.Model):
    """One episode of one condition. Being active and being acknowledged are separate facts."""

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    kind = models.CharField(max_length=30)
    subject_type = models.CharField(max_length=12)
    subject = models.CharField(max_length=200)
    conveyor = models.ForeignKey(Conveyor, models.SET_NULL, null=True, related_name="+")
    section = models.ForeignKey(Section, models.SET_NULL, null=True, related_name="+")
    # Every section that it bears on. An outage has many.
    section_ids = ArrayField(models.BigIntegerField(), default=list)
    # Every conveyor that it has borne on. A surge may overload several.
    conveyor_ids = ArrayField(models.BigIntegerField(), default=list)
    asset_number = models.CharField(max_length=120, blank=True)

    severity = models.CharField(max_length=10, choices=Severity)
    worst_severity = models.CharField(max_length=10, choices=Severity)
    message = models.TextField()
    advice = models.TextField(blank=True)
    details = models.JSONField(default=dict)
    picture = models.CharField(max_length=300, blank=True)

    active = models.BooleanField(default=True)
    raised_at = models.DateTimeField(db_index=True)
    cleared_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField()
    # When people were last asked to act. Escalation counts from here.
    announced_at = models.DateTimeField()
    # The advice that the journal last recorded, and when.
    journalled_advice = models.TextField(blank=True)
    journalled_at = models.DateTimeField()
    escalated_at = models.DateTimeField(null=True)
    # When it last went from critical down to warning.
    eased_at = models.DateTimeField(null=True)

    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.CharField(max_length=150, blank=True)
    note = models.TextField(blank=True)
    work_order = models.CharField(max_length=100, blank=True)
    silence = models.ForeignKey("Silence", models.SET_NULL, null=True, related_name="alarms")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_active_alarm_per_condition", fields=["kind", "subject"], condition=models.Q(active=True)
            ),
            models.CheckConstraint(
                name="inactive_alarm_has_cleared",
                condition=models.Q(active=True, cleared_at__isnull=True)
                | models.Q(active=False, cleared_at__isnull=False),
            ),
        ]
        indexes = [
            models.Index(name="alarms_by_clearing", fields=["cleared_at"]),
            models.Index(name="unacknowledged_alarms", fields=["id"], condition=models.Q(acknowledged_at=None)),
            GinIndex(name="alarms_by_section", fields=["section_ids"]),
        ]

    def __str__(self) -> str:
        return self.message

    def get_absolute_url(self) -> str:
        return reverse("alarm", args=[self.pk])

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject

    @property
    def acknowledged(self) -> bool:
        return self.acknowledged_at is not None

    def ask_again(self, now: datetime) -> None:
        """Whoever acknowledged it has not seen what it has become."""
        self.announced_at, self.escalated_at, self.acknowledged_at, self.acknowledged_by = now, None, None, ""

    @property
    def lasted(self) -> timedelta:
        return timedelta(seconds=round(((self.cleared_at or timezone.now()) - self.raised_at).total_seconds()))

    @property
    def silenced(self) -> str:
        """Read from the clock, so that a shelf expires even while the workers are down."""
        return self.silence.mode if self.silence and self.silence.until > timezone.now() else ""


class Silence(models.Model):
    """A shelf on one condition, or a section, conveyor or sensor out of service. Alarms under it are still recorded."""

    class Mode(models.TextChoices):
        SHELVED = "shelved"
        OUT_OF_SERVICE = "out_of_service"

    mode = models.CharField(max_length=20, choices=Mode)
    kind = models.CharField(max_length=30, blank=True)
    subject_type = models.CharField(max_length=12)
    subject = models.CharField(max_length=200)
    # A shelf does not hide an alarm that has since grown worse.
    up_to = models.CharField(max_length=10, choices=Severity, default=Severity.CRITICAL)
    reason = models.CharField(max_length=500)
    started_by = models.CharField(max_length=150)
    started_at = models.DateTimeField()
    until = models.DateTimeField(default=FOREVER, db_index=True)
    ended_by = models.CharField(max_length=150, blank=True)

    def __str__(self) -> str:
        return f"{self.subject} {self.get_mode_display().lower()}"

    @property
    def is_timed(self) -> bool:
        return self.until < FOREVER


class Event(models.Model):
    """The journal. Ids follow the order of commits, so a reader that remembers the last id misses nothing."""

    class Type(models.TextChoices):
        RAISED = "raised"
        CHANGED = "changed"
        CLEARED = "cleared"
        RESUMED = "resumed"
        ACKNOWLEDGED = "acknowledged"
        SILENCED = "silenced"
        UNSILENCED = "unsilenced"
        ESCALATED = "escalated"
        WORK_ORDER = "work_order"

    alarm = models.ForeignKey(Alarm, models.CASCADE, related_name="events")
    type = models.CharField(max_length=20, choices=Type)
    at = models.DateTimeField(db_index=True)
    by = models.CharField(max_length=150, blank=True)
    note = models.TextField(blank=True)
    # Whether people should hear of it. Systems get every event.
    notify = models.BooleanField(default=False)
    # The alarm as the API showed it just after the event.
    snapshot = models.JSONField()

    def __str__(self) -> str:
        return f"{self.type} at {self.at}"


class Condition(models.Model):
    """The delay timer of a finding, from its first sighting until its alarm clears."""

    kind = models.CharField(max_length=30)
    subject = models.CharField(max_length=200)
    on = models.BooleanField(default=False)
    since_s = models.FloatField(null=True)
    off_delay_s = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_timer_per_condition", fields=["kind", "subject"])]

    def __str__(self) -> str:
        return f"{self.kind} of {self.subject}"
