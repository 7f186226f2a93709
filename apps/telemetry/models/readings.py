from django.db import models

from apps.plant.models import Sensor


class Reading(models.Model):
    """Partitioned by month, so its migration is SQL. Only `store.store_readings` adds rows."""

    pk = models.CompositePrimaryKey("sensor", "time")
    time = models.DateTimeField()
    value = models.FloatField()
    sensor = models.ForeignKey(Sensor, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    import_id = models.IntegerField(null=True)
    # Fresh, and its sensor's newest, when it arrived. Only such a reading can raise an alarm.
    live = models.BooleanField()
    # Taken before the clock was set back, at a time that has since come round again. See setbacks.py.
    superseded = models.BooleanField(db_default=False)

    def __str__(self) -> str:
        return f"{self.value} at {self.time}"


class Head(models.Model):
    """A sensor's newest reading. Times are epoch seconds."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="head")
    newest_s = models.FloatField(null=True)
    newest_value = models.FloatField(null=True)
    # The newest live reading's time, or its arrival if that is earlier: a fast clock must not hide a silence.
    heard_s = models.FloatField(null=True)
    # The newest reading from before the clock was last set back.
    repeats_until_s = models.FloatField(null=True)
    # Counts changes to the past, so that whatever was derived from it can be rebuilt.
    rewrites = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.sensor_id)
