from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords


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
