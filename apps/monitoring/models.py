from django.db import models
from django.dispatch import Signal

from apps.plant.models import Section
from apps.readings.models.imports import Import

# Sent with `now_s` by the sweep, which cannot import `publishing`. A receiver returns its findings.
output_findings_wanted = Signal()


class SectionState(models.Model):
    """A section's live state. Workers claim these rows with SKIP LOCKED, so any number can share the cycle."""

    section = models.OneToOneField(Section, models.CASCADE, primary_key=True, related_name="live_state")
    # Epoch seconds of the newest reading assessed, and of the assessment.
    assessed_s = models.FloatField(default=0)
    updated_s = models.FloatField(default=0)
    warns = models.BooleanField(default=False)
    # The plant that it was assessed under. Clearing this has the section assessed again.
    plant_revision = models.UUIDField(null=True)
    # `AlarmRuleState`, `KickState` and `SectionStatus`, as JSON that PostgreSQL need not parse.
    watch = models.TextField(default="[]")
    kicks = models.TextField(db_default="[]", default="[]")
    status = models.TextField(default="{}")
    # The fault that its sensor had, and the step of the live cycle that failed, when it was last assessed.
    sensor_fault = models.CharField(max_length=12, db_default="")
    failed_step = models.CharField(max_length=12, db_default="")
    # When a drift switch tripped while its sensor read normal, until someone has checked that sensor.
    doubted_s = models.FloatField(null=True)

    def __str__(self) -> str:
        return str(self.section_id)


class DrillState(models.Model):
    """What `SectionState` is for a real belt, for as long as a drill runs."""

    drill = models.OneToOneField(Import, models.CASCADE, primary_key=True, related_name="+")
    section = models.ForeignKey(Section, models.CASCADE, related_name="+")
    assessed_s = models.FloatField()
    watch = models.TextField(default="[]")
    kicks = models.TextField(default="[]")
    status = models.TextField(default="{}")

    def __str__(self) -> str:
        return str(self.drill_id)


class Heartbeat(models.Model):
    """When a part last showed that it was alive, and since when it has been so without a break."""

    part = models.CharField(max_length=20, primary_key=True)
    beat_s = models.FloatField()
    awake_s = models.FloatField()

    def __str__(self) -> str:
        return self.part


class DiskSample(models.Model):
    """A disk's free space at one time. Those of the last day are kept."""

    path = models.TextField()
    time_s = models.FloatField(db_index=True)
    free_bytes = models.BigIntegerField()
    loose_bytes = models.BigIntegerField(default=0)  # of readings that await compaction
    full_in_s = models.FloatField(null=True)
    # The disk was out of room, and the readings of the minute that follows have not been deleted yet.
    to_discard = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.path} at {self.time_s}"
