from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.generic import TemplateView

from apps.plant.current import current_plant


def perceptrons(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/flow/perceptrons.html", {"conveyors": current_plant().plant.conveyors})


urlpatterns = [
    path("flow/", TemplateView.as_view(template_name="dashboard/flow/network.html"), name="flow"),
    path("flow/perceptrons/", perceptrons, name="flow-perceptrons"),
]
