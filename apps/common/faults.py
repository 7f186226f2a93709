"""Answers for requests that fail: JSON for programs, a page for people."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string


def refusal(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    # Rendered without the request, since the page must not need the database.
    return HttpResponse(render_to_string("fault.html", {"status": status, "message": message}), status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 404, "There is nothing at this address.")


def server_fault(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        return refusal(request, 503, "The database does not answer, so the belts are not being watched.")
    return refusal(request, 500, "Beltsite failed to answer this request. The cause is in the server's log.")
