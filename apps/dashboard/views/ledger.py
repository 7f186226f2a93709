from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("sections/<str:code>/adjustments/", TemplateView.as_view(template_name="base.html"), name="ledger"),
]
