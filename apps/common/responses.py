from typing import Any

from django.http import HttpResponse

from apps.common.engine.encoding import to_json


def json_response(data: Any) -> HttpResponse:
    """Data for a page's script. Unlike Django's JsonResponse, it takes arrays and NaN."""
    return HttpResponse(to_json(data), content_type="application/json", headers={"Cache-Control": "no-store"})
