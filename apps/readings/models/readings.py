from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords

from apps.common.engine.messages import Message
from apps.plant.models import Sensor
from apps.readings.engine import messages


class Reading(models.Model):
    """A reading that is not yet in a Block, so read through stored.py. It is partitioned, so its migration is SQL."""

    pk = models.CompositePrimaryKey("sensor", "time")
    time = models.DateTimeField()
    value = models.FloatField()
    sensor = models.ForeignKey(Sensor, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    import_id = models.IntegerField(null=True)
    # Fresh, and its sensor's newest, when it arrived. Only such a reading can raise an alarm.
    live = models.BooleanField()
    # Taken before the clock was set back, at a timestamp that has since repeated. See clock_rollback.py.
    superseded = models.BooleanField(db_default=False)

    def __str__(self) -> str:
        return f"{self.value} at {self.time}"


class Block(models.Model):
    """A compacted stretch of one sensor's readings, or of its rollups of one width. See blocks.py."""

    pk = models.CompositePrimaryKey("sensor_id", "width_s", "last_us", "first_us")
    first_us = models.BigIntegerField()
    last_us = models.BigIntegerField()
    sensor_id = models.IntegerField()
    width_s = models.IntegerField()  # 0 for readings, and below 0 for those that are set aside: see overlaps.py
    entries = models.IntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.entries} entries from {self.first_us}"


class LatestReading(models.Model):
    """The newest reading that a sensor itself has sent. Times are epoch seconds."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="latest")
    newest_s = models.FloatField(null=True)
    newest_value = models.FloatField(null=True)
    # The newest live reading's time, or its arrival if that is earlier: a fast clock must not hide a silence.
    heard_s = models.FloatField(null=True)
    # The newest reading from before the clock was last set back.
    repeats_until_s = models.FloatField(null=True)
    # Its newest imported reading. An import moves nothing else here but `rewrites`, so it cannot touch the live state.
    imported_s = models.FloatField(null=True)
    # Counts changes to the past, so that whatever was derived from it can be rebuilt.
    rewrites = models.BigIntegerField(default=0)
    # What judging remembers of the sensor, as JSON, and the fault that it has now. See engine/plausibility.py.
    judged = models.TextField(db_default="[]")
    fault = models.CharField(max_length=12, db_default="")

    def __str__(self) -> str:
        return str(self.sensor_id)


class SensorFault(models.Model):
    """Readings that were stored, and then found not to be believed. Times are epoch seconds, both included."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="+")
    fault = models.CharField(max_length=12)
    start_s = models.FloatField()
    end_s = models.FloatField()
    value = models.FloatField()
    import_id = models.IntegerField(null=True, db_index=True)
    # How many readings were taken out. Null until that has been done.
    withdrawn = models.IntegerField(null=True)

    class Meta:
        ordering = ["start_s", "id"]
        indexes = [models.Index(name="faults_to_withdraw", fields=["id"], condition=models.Q(withdrawn=None))]

    def __str__(self) -> str:
        return str(self.reason)

    @property
    def reason(self) -> Message:
        return messages.reason(self.fault, self.sensor.kind, self.value)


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
