from django.db import models

from apps.monitoring.engine.causes import TITLES
from apps.plant.models import Section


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
