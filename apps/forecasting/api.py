import time

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status, views
from rest_framework.request import Request
from rest_framework.response import Response

from apps.forecasting.report import model_report
from apps.forecasting.schedule import start_training
from apps.jobs.api import JobSerializer
from apps.plant.api import plant_with


class ModelView(views.APIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, code: str) -> Response:
        """The section's forecast model: what it has learnt, its backtest, its live record and its trainings."""
        return Response(model_report(plant_with(code), code, time.time()))


class TrainView(views.APIView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, code: str) -> Response:
        """Train a new model now. It takes over only if it backtests better."""
        job = start_training(plant_with(code).section_ids[code], "Asked for", by=str(request.user))
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


urlpatterns = [
    path("sections/<str:code>/model/", ModelView.as_view()),
    path("sections/<str:code>/model/train/", TrainView.as_view()),
]
