from django.db import models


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
