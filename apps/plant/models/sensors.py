from django.db import models
from simple_history.models import HistoricalRecords

from apps.plant.engine.description import UNITS
from apps.plant.models.conveyors import Conveyor
from apps.plant.models.fields import code_field, positive, within
from apps.plant.models.sections import Section


class Sensor(models.Model):
    class Kind(models.TextChoices):
        DEVIATION = "deviation", "Deviation (mm, positive to the right)"
        SPEED = "speed", "Belt speed (m/s)"
        FEED = "feed", "Feed at the tail (t/h)"
        OUTFLOW = "outflow", "Belt scale at the head (t/h)"

    # Four bytes, since every reading holds one.
    id = models.AutoField(primary_key=True)
    code = code_field()
    name = models.CharField(max_length=120, blank=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.DEVIATION)
    section = models.OneToOneField(
        Section, models.CASCADE, null=True, blank=True, related_name="sensor", help_text="For a deviation sensor."
    )
    conveyor = models.ForeignKey(
        Conveyor, models.CASCADE, null=True, blank=True, related_name="sensors", help_text="For any other kind."
    )
    period_s = models.FloatField(
        "sample period (s)", default=1, help_text="It counts as silent after three periods, and at least 10 s."
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["code"]
        constraints = [
            models.CheckConstraint(
                name="sensor_has_its_place",
                condition=models.Q(kind="deviation", section__isnull=False, conveyor__isnull=True)
                | models.Q(kind__in=["speed", "feed", "outflow"], section__isnull=True, conveyor__isnull=False),
                violation_error_message="A deviation sensor belongs to a section, and any other to a conveyor.",
            ),
            models.UniqueConstraint(
                name="one_sensor_of_a_kind",
                fields=["conveyor", "kind"],
                violation_error_message="This conveyor already has a sensor of this kind.",
            ),
            *positive("sensor", "period_s"),
            within("sensor", "period_s", 0, 86_400),
        ]

    def __str__(self) -> str:
        return self.code

    @property
    def unit(self) -> str:
        return UNITS[self.kind]
