"""Causes, what-ifs, verdicts and reports. Deviation is in mm, positive to the right."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, pagination, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common.api import OffsetTimeField, page_of, parsed_query
from apps.common.times import at
from apps.monitoring import ledger
from apps.monitoring.diagnosing import diagnose_section
from apps.monitoring.engine.causes import Cause
from apps.monitoring.engine.verdict import Outcome
from apps.monitoring.options import options
from apps.monitoring.reporting import report
from apps.plant.current import StoredPlant, current_plant
from apps.plant.models import Section

Shape = serializers.Serializer[Any]


def _number(source: str | None = None, about: str | None = None) -> serializers.FloatField:
    return serializers.FloatField(source=source, allow_null=True, help_text=about)


def _plant_with(code: str) -> StoredPlant:
    generics.get_object_or_404(Section, code=code)
    return current_plant()


class PatternSerializer(Shape):
    cause = serializers.ChoiceField([cause.value for cause in Cause])
    shown = serializers.BooleanField()
    size_mm = _number(about="Null where the test could not be made.")
    text = serializers.CharField()
    chart = serializers.DictField(child=serializers.ListField(child=serializers.FloatField()), allow_null=True)


class DiagnosisSerializer(Shape):
    time = serializers.DateTimeField(allow_null=True, help_text="Of the newest reading taken into account.")
    cause = serializers.ChoiceField([cause.value for cause in Cause])
    summary = serializers.CharField()
    remedy = serializers.CharField()
    withholds_angle = serializers.BooleanField()
    patterns = PatternSerializer(many=True)


class DiagnosisView(views.APIView):
    @extend_schema(responses=DiagnosisSerializer)
    def get(self, request: Request, code: str) -> Response:
        """The likely cause of a section's deviation, and the test of each pattern."""
        found, time_s = diagnose_section(_plant_with(code), code)
        answer = {
            "time": time_s and at(time_s),
            "cause": found.cause,
            "summary": found.summary,
            "remedy": found.remedy,
            "withholds_angle": found.withholds,
            "patterns": [{"cause": cause, **asdict(finding)} for cause, finding in found.findings.items()],
        }
        return Response(DiagnosisSerializer(answer).data)


class OptionSerializer(Shape):
    trough_deg = serializers.FloatField(source="frame.trough_deg")
    elevation_deg = serializers.FloatField(source="frame.elevation_deg")
    empty_mm = _number()
    loaded_mm = _number()
    left_mm = _number("envelope.left_mm", "The envelope's left end at this setting.")
    right_mm = _number("envelope.right_mm")
    clears = serializers.BooleanField(source="envelope.clears", allow_null=True)
    warning_left_mm = serializers.FloatField(source="levels.warning_left_mm")
    warning_right_mm = serializers.FloatField(source="levels.warning_right_mm")


class WhatIfSerializer(Shape):
    next = serializers.URLField(allow_null=True)
    results = OptionSerializer(many=True, source="settings")
    shift_gain = serializers.FloatField(help_text="Measured shift over modelled shift.")
    empty_basis = serializers.ChoiceField(["measured", "other load", "model"])
    loaded_basis = serializers.ChoiceField(["measured", "other load", "model"])


class WhatIfView(views.APIView):
    @extend_schema(responses=WhatIfSerializer)
    def get(self, request: Request, code: str) -> Response:
        """Where the belt would run at each setting that its frame has."""
        return Response(WhatIfSerializer(options(_plant_with(code), code)).data)


class VerdictSerializer(Shape):
    id = serializers.IntegerField(source="adjustment.pk")
    section = serializers.CharField(source="adjustment.section")
    set_at = serializers.DateTimeField(source="adjustment.set_at")
    set_by = serializers.CharField(source="adjustment.set_by")
    from_elevation_deg = serializers.FloatField(source="adjustment.old.elevation_deg")
    from_trough_deg = serializers.FloatField(source="adjustment.old.trough_deg")
    elevation_deg = serializers.FloatField(source="adjustment.new.elevation_deg")
    trough_deg = serializers.FloatField(source="adjustment.new.trough_deg")
    note = serializers.CharField(source="adjustment.note")
    verdict = serializers.ChoiceField([outcome.value for outcome in Outcome], source="outcome")
    reason = serializers.CharField()
    final = serializers.BooleanField()
    before_left_mm = _number("verdict.before_left_mm")
    before_right_mm = _number("verdict.before_right_mm")
    after_left_mm = _number("verdict.after_left_mm")
    after_right_mm = _number("verdict.after_right_mm")
    shift_mm_per_deg = _number()


class _VerdictPages(pagination.PageNumberPagination):
    page_size = 200


class VerdictsView(views.APIView):
    @extend_schema(responses=page_of(VerdictSerializer))
    def get(self, request: Request, code: str) -> Response:
        """A section's adjustments with their verdicts, newest first."""
        pages, adjustments = _VerdictPages(), ledger.section_adjustments(_plant_with(code), code)
        entries = ledger.entries(pages.paginate_queryset(adjustments, request) or [])
        return Response({"next": pages.get_next_link(), "results": VerdictSerializer(entries, many=True).data})


class SectionFiguresSerializer(Shape):
    section = serializers.CharField()
    name = serializers.CharField()
    conveyor = serializers.CharField()
    coverage = serializers.FloatField(help_text="The share of the period with readings.")
    running_s = serializers.FloatField()
    beyond_warning_s = serializers.FloatField(help_text="While running. Includes the time beyond the limit.")
    beyond_limit_s = serializers.FloatField()
    leftmost_mm = _number()
    rightmost_mm = _number()
    alarms = serializers.IntegerField()
    forecasts = serializers.IntegerField()
    forecast_error_mm = _number(about="Mean absolute error at the full horizon.")
    same_as_now_error_mm = _number()
    band_coverage = _number()


class ConveyorFiguresSerializer(Shape):
    conveyor = serializers.CharField()
    name = serializers.CharField()
    tonnes = _number()
    peak_tph = _number()
    capacity_tph = serializers.FloatField()
    coverage = serializers.FloatField()


class AlarmFiguresSerializer(Shape):
    total = serializers.IntegerField()
    critical = serializers.IntegerField()
    unacknowledged = serializers.IntegerField()
    median_answer_s = _number()
    by_kind = serializers.DictField(child=serializers.IntegerField())


class ReportPeriodSerializer(Shape):
    start = OffsetTimeField()
    end = OffsetTimeField()


class ReportSerializer(ReportPeriodSerializer):
    complete = serializers.BooleanField(help_text="False while imported history is being counted: ask again.")
    sections = SectionFiguresSerializer(many=True)
    conveyors = ConveyorFiguresSerializer(many=True)
    alarms = AlarmFiguresSerializer()
    adjustments = VerdictSerializer(many=True)


class ReportView(views.APIView):
    @extend_schema(parameters=[ReportPeriodSerializer], responses=ReportSerializer)
    def get(self, request: Request) -> Response:
        """The figures of any period of up to 35 days."""
        return Response(ReportSerializer(report(**parsed_query(ReportPeriodSerializer, request))).data)


urlpatterns = [
    path("sections/<str:code>/diagnosis/", DiagnosisView.as_view()),
    path("sections/<str:code>/what-if/", WhatIfView.as_view()),
    path("sections/<str:code>/verdicts/", VerdictsView.as_view()),
    path("report/", ReportView.as_view()),
]
