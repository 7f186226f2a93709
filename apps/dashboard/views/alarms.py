from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("alarms/", TemplateView.as_view(template_name="base.html"), name="alarms"),
    path("alarms/<int:pk>/", TemplateView.as_view(template_name="base.html"), name="alarm"),
]
