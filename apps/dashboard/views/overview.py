from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("", TemplateView.as_view(template_name="base.html"), name="site"),
    path("wall/", TemplateView.as_view(template_name="base.html"), name="wall"),
    path("conveyors/<str:code>/", TemplateView.as_view(template_name="base.html"), name="conveyor"),
]
