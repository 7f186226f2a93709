"""An alarm as the API, the journal, webhooks and pages all see it."""

from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.alarms.models import Alarm, Silence
from apps.common.languages import worded

RELATED = ("conveyor", "section", "silence")


class MessageSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Says which message this is, whatever its words.")
    figures = serializers.DictField()


@extend_schema_field(MessageSerializer)
class MessageField(serializers.JSONField):
    """A stored `Message`, which already has the shape that is sent."""


@extend_schema_field(
    {
        "type": "object",
        "properties": {"code": {"type": "string"}, "text": {"type": "string"}},
        "required": ["code", "text"],
        "additionalProperties": True,
        "description": "The work to do. Its other keys are the figures of that code.",
    }
)
class RemedyField(serializers.JSONField):
    pass


class AlarmSerializer(serializers.ModelSerializer[Alarm]):
    conveyor = serializers.CharField(source="conveyor.code", allow_null=True)
    section = serializers.CharField(source="section.code", allow_null=True)
    silenced = serializers.ChoiceField(["", *Silence.Mode.values])
    # Events from before these fields existed do not have them.
    message_data = MessageField(allow_null=True, required=False)
    advice_data = MessageField(allow_null=True, required=False)
    remedy = RemedyField(allow_null=True, required=False)
    worst_message = serializers.CharField(required=False, help_text="The message of its worst moment.")
    worst_advice = serializers.CharField(required=False, allow_blank=True, help_text="The advice given for that.")
    worst_message_data = MessageField(allow_null=True, required=False)
    worst_advice_data = MessageField(allow_null=True, required=False)
    worst_at = serializers.DateTimeField(required=False, allow_null=True)
    simulated = serializers.BooleanField(required=False, help_text="It comes from a drill, not from the belt.")
    url = serializers.SerializerMethodField()
    picture_url = serializers.SerializerMethodField()

    class Meta:
        model = Alarm
        fields = [
            *("id", "uid", "kind", "severity", "worst_severity", "active", "acknowledged", "silenced"),
            *("subject_type", "subject", "conveyor", "section", "asset_number", "message", "advice", "details"),
            *("raised_at", "cleared_at", "announced_at", "escalated_at", "acknowledged_at", "acknowledged_by"),
            *("note", "work_order", "url", "picture_url", "simulated"),
            *("message_data", "advice_data", "remedy", "worst_message", "worst_advice", "worst_at"),
            *("worst_message_data", "worst_advice_data"),
        ]

    def to_representation(self, instance: Alarm) -> dict[str, Any]:
        shown = super().to_representation(instance)
        for name in ("message", "advice", "worst_message", "worst_advice"):
            if name in shown:
                shown[name] = worded(shown[name], shown.get(f"{name}_data"))
        if getattr(instance, "blind", False):  # see `queries.with_blindness`
            shown |= {"advice": "", "advice_data": None, "remedy": None}
            shown["details"] = {**shown["details"], "advised": None, "remedy": None}
        return shown

    # Written out, since reversing a URL would load every page into the live worker.
    def get_url(self, alarm: Alarm) -> str:
        return f"{settings.PUBLIC_URL}/alarms/{alarm.pk}/"

    def get_picture_url(self, alarm: Alarm) -> str | None:
        return f"{settings.PUBLIC_URL}/api/v1/alarms/{alarm.pk}/picture/" if alarm.picture else None
