from django.db import models

from apps.monitoring.engine.causes import TITLES
from apps.monitoring.engine.verdict import Outcome
from apps.plant.models import FrameSetting, Section


class SectionCause(models.Model):
    """A section's latest diagnosis, kept so that the live cycle need not make one. Times are epoch seconds."""

    section = models.OneToOneField(Section, models.CASCADE, primary_key=True, related_name="+")
    cause = models.CharField(max_length=20, choices=[(cause.value, title) for cause, title in TITLES.items()])
    made_s = models.FloatField()
    # The sensor's newest reading at the time, and its count of changes to the past.
    read_to_s = models.FloatField()
    rewrites = models.BigIntegerField()

    def __str__(self) -> str:
        return self.cause


class Verdict(models.Model):
    """How an adjustment turned out. Deviations are positive to the right."""

    setting = models.OneToOneField(FrameSetting, models.CASCADE, primary_key=True, related_name="verdict")
    outcome = models.CharField(
        max_length=20, choices=[(outcome.value, outcome.replace("_", " ").capitalize()) for outcome in Outcome]
    )
    reason = models.CharField(max_length=200)
    revolutions_before = models.IntegerField()
    revolutions_after = models.IntegerField()
    before_left_mm = models.FloatField(null=True)
    before_right_mm = models.FloatField(null=True)
    after_left_mm = models.FloatField(null=True)
    after_right_mm = models.FloatField(null=True)
    shift_mm = models.FloatField(null=True)
    gain = models.FloatField(null=True, help_text="The measured shift over the modelled one.")
    gain_error = models.FloatField(null=True)
    # The angles and times that were judged. If someone corrects them, the verdict is made again.
    basis = models.TextField()
    made_s = models.FloatField()
    read_to_s = models.FloatField()
    rewrites = models.BigIntegerField()

    def __str__(self) -> str:
        return self.outcome


class Tally(models.Model):
    """How a section spent one quarter of an hour, so that a report need not read the readings."""

    pk = models.CompositePrimaryKey("start_s", "section")
    start_s = models.BigIntegerField()
    section = models.ForeignKey(Section, models.CASCADE, related_name="+")
    # Of its deviation and speed readings. When the store gives another, the quarter is counted again.
    checksum = models.FloatField()
    covered_s = models.FloatField()
    running_s = models.FloatField()
    beyond_warning_s = models.FloatField()
    beyond_limit_s = models.FloatField()

    def __str__(self) -> str:
        return f"{self.covered_s:.0f} s from {self.start_s}"
