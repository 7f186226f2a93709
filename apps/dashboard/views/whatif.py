from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("sections/<str:code>/what-if/", TemplateView.as_view(template_name="base.html"), name="whatif"),
]
