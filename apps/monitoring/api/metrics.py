from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework import views
from rest_framework.request import Request

from apps.monitoring import metrics


class MetricsView(views.APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A scraper does not accept JSON, in which only errors are written.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        """Lag, queues, cameras and deliveries, for Prometheus."""
        return HttpResponse(metrics.exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)


urlpatterns = [path("metrics/", MetricsView.as_view())]
