from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from apps.plant.models import Section


def model(request: HttpRequest, code: str) -> HttpResponse:
    section = get_object_or_404(Section.objects.select_related("conveyor"), code=code)
    return render(request, "dashboard/model.html", {"section": section})


urlpatterns = [path("sections/<str:code>/model/", model, name="model")]
