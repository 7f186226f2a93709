import math
from typing import Any

from rest_framework import serializers

from apps.cameras import evidence
from apps.cameras.models import Calibration, Camera, CameraFault, Recording
from apps.common.api import OffsetTimeField
from apps.common.engine.messages import words
from apps.jobs.api import JobSerializer


class CameraFaultSerializer(serializers.ModelSerializer[CameraFault]):
    reason = serializers.CharField(source="*", read_only=True)
    since = serializers.DateTimeField(allow_null=True, help_text="Null for a camera that is turned off.")

    class Meta:
        model = CameraFault
        fields = ["status", "reason", "since"]


class CameraSerializer(serializers.ModelSerializer[Camera]):
    """Neither the address nor the login is given out."""

    section = serializers.CharField(source="section.code")
    is_watched = serializers.BooleanField(help_text="Whether Beltsite reads its stream.")
    calibration = serializers.IntegerField(source="version", allow_null=True, help_text="The version in force.")
    fault = CameraFaultSerializer(source="present_fault", allow_null=True)
    picture = serializers.SerializerMethodField(
        help_text="The latest: url, time_s, status, deviation_mm, motion, fill_percent, load_offset_mm and load_side."
    )

    class Meta:
        model = Camera
        fields = ["code", "name", "section", "is_watched", "calibration", "fault", "picture"]

    def get_picture(self, camera: Camera) -> dict[str, Any] | None:
        # A list of all cameras must not put each of them at its full rate.
        return evidence.picture_of(camera.pk, camera.code, watching=self.parent is None)


class CalibrationSerializer(serializers.ModelSerializer[Calibration]):
    class Meta:
        model = Calibration
        fields = ["version", "document", "note", "saved_by", "saved_at"]


class RecordingSerializer(serializers.ModelSerializer[Recording]):
    job = JobSerializer(allow_null=True)

    class Meta:
        model = Recording
        fields = ["id", "name", "start", "interval_s", "uploaded_by", "uploaded_at", "job"]


class NewRecordingSerializer(serializers.Serializer[Any]):
    file = serializers.ListField(
        child=serializers.FileField(), min_length=1, help_text="One video or zip, or up to 1,000 pictures."
    )
    start = OffsetTimeField(required=False, help_text="When its first frame was taken.")
    replay = serializers.BooleanField(default=False, help_text="In place of a start: play it now, as if live.")
    interval_s = serializers.FloatField(default=1, min_value=0.01, max_value=86_400, help_text="Between pictures.")
    rate_hz = serializers.FloatField(
        required=False, min_value=0.001, max_value=1000, help_text="Frames a second, for a video that states none."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["replay"] == ("start" in attrs):
            raise serializers.ValidationError({"start": words("Give either the time at which it starts, or replay.")})
        for name in ("interval_s", "rate_hz"):
            if math.isnan(attrs.get(name, 0)):
                raise serializers.ValidationError({name: words("A number is required.")})
        return attrs


class PictureTimeSerializer(serializers.Serializer[Any]):
    time = OffsetTimeField(required=False, help_text="When it was taken. Now, unless given.")


class PostedPictureSerializer(PictureTimeSerializer):
    picture = serializers.FileField(help_text="A JPEG or a PNG.")


class FrameRequestSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(required=False, help_text="A picture, or a video whose first frame is taken.")
    version = serializers.IntegerField(
        required=False, min_value=1, max_value=10**9, help_text="Reuse this calibration's frame."
    )


class ProposalRequestSerializer(serializers.Serializer[Any]):
    frame = serializers.UUIDField(help_text="From the result of the job that took the frame.")


class DraftSerializer(ProposalRequestSerializer):
    document = serializers.DictField(help_text="A camera file. Its `reference` is not used.")
    note = serializers.CharField(max_length=200, default="", allow_blank=True)
