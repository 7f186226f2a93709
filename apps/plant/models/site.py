from datetime import time
from zoneinfo import ZoneInfo

from django.contrib.postgres.fields import ArrayField
from django.db import models
from simple_history.models import HistoricalRecords


def day_and_night() -> list[time]:
    return [time(6), time(18)]


class Site(models.Model):
    """The one row of settings for the whole site."""

    name = models.CharField(max_length=120, default="Site")
    time_zone = models.CharField(max_length=64, default="UTC", help_text="Pages and reports show times in this zone.")
    shift_starts = ArrayField(
        models.TimeField(), default=day_and_night, help_text="When each shift starts, such as 06:00,18:00."
    )
    escalate_after_min = models.PositiveSmallIntegerField(
        "escalate after (min)", default=10, help_text="An alarm that nobody acknowledges for this long is escalated."
    )
    simulated = models.BooleanField(default=False, editable=False)

    history = HistoricalRecords()

    class Meta:
        verbose_name_plural = "site"
        constraints = [models.CheckConstraint(name="only_one_site", condition=models.Q(id=1))]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def current(cls) -> "Site":
        return cls.objects.get_or_create(pk=1)[0]

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


class Revision(models.Model):
    """One row, rewritten by database triggers whenever the plant changes, so that processes can cache the plant."""

    token = models.UUIDField()

    def __str__(self) -> str:
        return str(self.token)
