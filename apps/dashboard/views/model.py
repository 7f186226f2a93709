from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from apps.dashboard.section_page import section_context


def model(request: HttpRequest, code: str) -> HttpResponse:
    _, context = section_context(code)
    return render(request, "dashboard/model.html", context)


urlpatterns = [path("sections/<str:code>/model/", model, name="model")]
