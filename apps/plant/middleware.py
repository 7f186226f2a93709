"""Gives pages the site's name and time zone."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from apps.plant.models import Site


def site_zone(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def in_zone(request: HttpRequest) -> HttpResponse:
        # Programs get UTC, and the health check must answer without the database.
        if request.path.startswith(("/api/", "/healthz")):
            return get_response(request)
        site = request.META["beltsite.site"] = Site.current()
        with timezone.override(site.zone):
            return get_response(request)

    return in_zone


def site_context(request: HttpRequest) -> dict[str, Any]:
    return {"this_site": request.META.get("beltsite.site") or Site.current()}
