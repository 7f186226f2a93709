"""What was last worked out for each section, kept so that the live cycle need not work it out."""

from django.db import models
from django.dispatch import Signal

from apps.advice.engine.causes import TITLES
from apps.plant.models import Section

# Sent with a `section_id` whose earlier running no longer counts, so that its advice is replaced at once.
advice_restarted = Signal()


class DistributionHour(models.Model):
    """One finished hour of a curve's distribution, so that advice need not read a day of readings."""

    pk = models.CompositePrimaryKey("section", "start_s")
    section = models.ForeignKey(Section, models.CASCADE, db_index=False, related_name="+")
    start_s = models.BigIntegerField()
    # Of the readings and adjustments that it was counted from. When the store gives another, it is counted again.
    fingerprint = models.BigIntegerField()
    cells = models.BinaryField()

    def __str__(self) -> str:
        return f"the hour from {self.start_s}"


class SectionAdvice(models.Model):
    """What a curve's distribution last advised, kept so that the live cycle need not work it out. Epoch seconds."""

    section = models.OneToOneField(Section, models.CASCADE, primary_key=True, related_name="+")
    # When the live cycle last asked, and how far an early warning then expected the belt to go.
    asked_s = models.FloatField(default=0)
    forecast_mm = models.FloatField(null=True)
    advice = models.JSONField(null=True)
    made_s = models.FloatField(default=0)
    # The section, its frame and its sensor's calibration at the time, and that sensor's count of changes to the past.
    fingerprint = models.BigIntegerField(default=0)
    rewrites = models.BigIntegerField(default=0)
    # When its finished hours were last counted, ahead of any warning.
    counted_s = models.FloatField(default=0)
    # Since when, and on whose word, advice leaves out how the belt ran before a repair.
    restarted_at = models.DateTimeField(null=True)
    restarted_by = models.CharField(max_length=150, blank=True, db_default="")

    def __str__(self) -> str:
        return str(self.section_id)


class SectionCause(models.Model):
    """A section's latest diagnosis, kept so that the live cycle need not make one. Times are epoch seconds."""

    section = models.OneToOneField(Section, models.CASCADE, primary_key=True, related_name="+")
    cause = models.CharField(max_length=20, choices=[(cause.value, title) for cause, title in TITLES.items()])
    # A `Symptom`, which may stand from an earlier diagnosis. Null while none has been made.
    symptom = models.JSONField(null=True)
    made_s = models.FloatField()
    # The sensor's newest reading at the time, and its count of changes to the past.
    read_to_s = models.FloatField()
    rewrites = models.BigIntegerField()
    # The work that its running was counted from. Work may be dated back or withdrawn, so `made_s` cannot tell.
    restarted_s = models.FloatField(db_default=0)

    def __str__(self) -> str:
        return self.cause
