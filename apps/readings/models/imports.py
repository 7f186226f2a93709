from typing import IO

from django.core.files import File
from django.db import models
from django.dispatch import Signal
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.jobs.models import Job
from apps.plant.models import Sensor

# Sent with an import's `record`, which still has its spans, so that higher apps drop what they derived from it.
readings_removed = Signal()


class Import(models.Model):
    """One file of history, from its upload to its undoing."""

    class Stage(models.TextChoices):
        READING = "reading", pgettext_lazy("a file", "Reading")
        QUESTION = "question", _("Needs an answer")
        READY = "ready", _("Ready to import")
        IMPORTING = "importing", _("Importing")
        IMPORTED = "imported", _("Imported")
        UNDOING = "undoing", _("Undoing")
        UNDONE = "undone", _("Undone")

    # Four bytes, since every reading holds one.
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=255)
    # Empty after an import by command, and once the upload has been deleted.
    file = models.FileField(upload_to="imports", blank=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.READING)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    choices = models.JSONField(default=dict)  # the table reader's Choices
    layout = models.CharField(max_length=64, blank=True)  # the same for files whose columns have the same names
    # The name of the import whose answers were taken over: empty for none, and null until one was looked for.
    answered_as = models.CharField(max_length=255, null=True)
    first_rows = models.JSONField(null=True)  # with each column's role
    question = models.JSONField(null=True)
    preview = models.JSONField(null=True)
    routes = models.JSONField(default=dict)  # a Route by column name
    report = models.JSONField(null=True)  # of the last pass through the file
    rejected_file = models.FileField(upload_to="imports", blank=True)

    stored = models.BigIntegerField(default=0)
    # First and last epoch second by sensor id. Written ahead of the readings, so that undo finds them after a crash.
    spans = models.JSONField(default=dict)
    # A recording that was replayed as if live. See drills.py.
    drill = models.BooleanField(default=False)
    undone_by = models.CharField(max_length=150, blank=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.pk])

    @property
    def busy(self) -> bool:
        return self.job is not None and not self.job.finished

    @property
    def stopped(self) -> bool:
        """Its work failed or was cancelled part-way."""
        working = self.stage in (self.Stage.READING, self.Stage.IMPORTING, self.Stage.UNDOING)
        return working and self.job is not None and self.job.finished

    @property
    def lock_name(self) -> str:
        """Held while readings are stored or removed, so that undo waits for the last step of a stopped import."""
        return f"import:{self.pk}"

    def count_stored(self, change: int) -> None:
        """In the database, since live readings and the undoing of other imports change the count too."""
        Import.objects.filter(pk=self.pk).update(stored=models.F("stored") + change)
        self.stored += change

    def keep_rejected(self, listing: IO[bytes]) -> None:
        self.rejected_file.delete(save=False)
        if listing.tell():
            self.rejected_file.save("rejected.csv", File(listing), save=False)
        self.save(update_fields=["rejected_file"])

    def delete_with_files(self) -> None:
        self.file.delete(save=False)
        self.rejected_file.delete(save=False)
        self.delete()

    def set(self, **fields: object) -> None:
        """Writes only these fields, since a page and a worker both hold the row."""
        for name, value in fields.items():
            setattr(self, name, value)
        self.save(update_fields=list(fields))


class HoldTime(models.Model):
    """How long a reading from one source holds, at most. The source is an import, or a day's posted history."""

    pk = models.CompositePrimaryKey("sensor", "import_id", "day")
    sensor = models.ForeignKey(Sensor, models.CASCADE, db_index=False, related_name="+")
    import_id = models.IntegerField()  # 0 for posted history
    day = models.IntegerField()  # since the epoch; 0 for an import
    hold_s = models.FloatField()
    # The sensor's count of changes to the past when a day was measured, since more of that day may be posted.
    rewrites = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.hold_s:g} s"


class DrillReading(models.Model):
    pk = models.CompositePrimaryKey("drill", "time_s")
    drill = models.ForeignKey(Import, models.CASCADE, db_index=False, related_name="+")
    time_s = models.FloatField(db_index=True)
    sensor = models.ForeignKey(Sensor, models.CASCADE, db_index=False, related_name="+")
    value = models.FloatField()

    def __str__(self) -> str:
        return f"{self.value} at {self.time_s}"
