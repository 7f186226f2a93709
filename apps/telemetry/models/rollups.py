from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords


class Totals(models.Model):
    """A sensor's readings in a stretch of time, in a form that can be added up."""

    start_s = models.BigIntegerField()
    count = models.BigIntegerField()
    total = models.FloatField()
    minimum = models.FloatField()
    maximum = models.FloatField()
    sensor_id = models.IntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.count} readings from {self.start_s}"


class Rollup(Totals):
    pk = models.CompositePrimaryKey("sensor_id", "width_s", "start_s")
    width_s = models.IntegerField()


class PendingMinute(Totals):
    """Readings that are stored but not yet in the rollups. Writers only append here, so they never wait for a row."""

    id = models.BigAutoField(primary_key=True)


class Retention(models.Model):
    """The one row that says how long history is kept."""

    keep_days = models.PositiveIntegerField(
        "keep readings for (days)",
        null=True,
        blank=True,
        validators=[MinValueValidator(31), MaxValueValidator(36_500)],
        help_text="Leave empty to keep everything. Otherwise each calendar month of readings is deleted for good "
        "once all of it is older than this. Alarms and adjustments are kept.",
    )

    history = HistoricalRecords()

    class Meta:
        verbose_name_plural = "retention"
        constraints = [
            models.CheckConstraint(name="only_one_retention", condition=models.Q(id=1)),
            models.CheckConstraint(name="retention_of_a_month_or_more", condition=models.Q(keep_days__gte=31)),
        ]

    def __str__(self) -> str:
        return f"Keep readings for {self.keep_days} days" if self.keep_days else "Keep all readings"
