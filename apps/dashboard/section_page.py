"""What every tab of a section's page starts from."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404

from apps.plant.current import StoredPlant, current_plant
from apps.plant.models import Section


def section_context(code: str) -> tuple[StoredPlant, dict[str, Any]]:
    """`section` is the row, and `described` its description, which has the present frame setting."""
    stored = current_plant()
    if code not in stored.section_ids:
        raise Http404
    row = get_object_or_404(Section.objects.select_related("conveyor"), pk=stored.section_ids[code])
    return stored, {"section": row, "described": stored.plant.section_by_code[code][1]}
