from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import pagination, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common.api import number_or_null, page_of
from apps.monitoring import ledger
from apps.monitoring.options import options
from apps.monitoring.serializers import VerdictSerializer
from apps.plant.api import plant_with


class OptionSerializer(serializers.Serializer[Any]):
    trough_deg = serializers.FloatField(source="frame.trough_deg")
    elevation_deg = serializers.FloatField(source="frame.elevation_deg")
    empty_mm = number_or_null()
    loaded_mm = number_or_null()
    left_mm = number_or_null("envelope.left_mm", "The envelope's left end at this setting.")
    right_mm = number_or_null("envelope.right_mm")
    clears = serializers.BooleanField(source="envelope.clears", allow_null=True)
    warning_left_mm = serializers.FloatField(source="levels.warning_left_mm")
    warning_right_mm = serializers.FloatField(source="levels.warning_right_mm")


class WhatIfSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True)
    results = OptionSerializer(many=True, source="settings")
    shift_gain = serializers.FloatField(help_text="Measured shift over modelled shift.")
    empty_basis = serializers.ChoiceField(["measured", "other load", "model"])
    loaded_basis = serializers.ChoiceField(["measured", "other load", "model"])


class WhatIfView(views.APIView):
    @extend_schema(responses=WhatIfSerializer)
    def get(self, request: Request, code: str) -> Response:
        """Where the belt would run at each setting that its frame has."""
        return Response(WhatIfSerializer(options(plant_with(code), code)).data)


class _VerdictPages(pagination.PageNumberPagination):
    page_size = 200


class VerdictsView(views.APIView):
    @extend_schema(responses=page_of(VerdictSerializer))
    def get(self, request: Request, code: str) -> Response:
        """A section's adjustments with their verdicts, newest first."""
        pages, adjustments = _VerdictPages(), ledger.section_adjustments(plant_with(code), code)
        entries = ledger.entries(pages.paginate_queryset(adjustments, request) or [])
        return Response({"next": pages.get_next_link(), "results": VerdictSerializer(entries, many=True).data})


urlpatterns = [
    path("sections/<str:code>/what-if/", WhatIfView.as_view()),
    path("sections/<str:code>/verdicts/", VerdictsView.as_view()),
]
