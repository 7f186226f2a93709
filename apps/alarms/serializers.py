"""An alarm as the API, the journal, webhooks and pages all see it."""

from django.conf import settings
from rest_framework import serializers

from apps.alarms.models.alarms import Alarm, Silence

RELATED = ("conveyor", "section", "silence")


class AlarmSerializer(serializers.ModelSerializer[Alarm]):
    conveyor = serializers.CharField(source="conveyor.code", allow_null=True)
    section = serializers.CharField(source="section.code", allow_null=True)
    silenced = serializers.ChoiceField(["", *Silence.Mode.values])
    url = serializers.SerializerMethodField()
    picture_url = serializers.SerializerMethodField()

    class Meta:
        model = Alarm
        fields = [
            *("id", "uid", "kind", "severity", "worst_severity", "active", "acknowledged", "silenced"),
            *("subject_type", "subject", "conveyor", "section", "asset_number", "message", "advice", "details"),
            *("raised_at", "cleared_at", "announced_at", "escalated_at", "acknowledged_at", "acknowledged_by"),
            *("note", "work_order", "url", "picture_url"),
        ]

    # Written out, since reversing a URL would load every page into the live worker.
    def get_url(self, alarm: Alarm) -> str:
        return f"{settings.PUBLIC_URL}/alarms/{alarm.pk}/"

    def get_picture_url(self, alarm: Alarm) -> str | None:
        return f"{settings.PUBLIC_URL}/api/v1/alarms/{alarm.pk}/picture/" if alarm.picture else None
