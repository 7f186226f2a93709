from django.db import models

from apps.monitoring.engine.verdict import Outcome
from apps.plant.models import FrameSetting


class Verdict(models.Model):
    """How an adjustment turned out. Deviations are positive to the right."""

    setting = models.OneToOneField(FrameSetting, models.CASCADE, primary_key=True, related_name="verdict")
    outcome = models.CharField(
        max_length=20, choices=[(outcome.value, outcome.replace("_", " ").capitalize()) for outcome in Outcome]
    )
    reason = models.CharField(max_length=200)
    revolutions_before = models.IntegerField()
    revolutions_after = models.IntegerField()
    before_left_mm = models.FloatField(null=True)
    before_right_mm = models.FloatField(null=True)
    after_left_mm = models.FloatField(null=True)
    after_right_mm = models.FloatField(null=True)
    shift_mm = models.FloatField(null=True)
    gain = models.FloatField(null=True, help_text="The measured shift over the modelled one.")
    gain_error = models.FloatField(null=True)
    # The angles and times that were judged. If someone corrects them, the verdict is made again.
    basis = models.TextField()
    made_s = models.FloatField()
    read_to_s = models.FloatField()
    rewrites = models.BigIntegerField()

    def __str__(self) -> str:
        return self.outcome
