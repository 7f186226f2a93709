"""Mixins for admin pages."""

from typing import Any

from django.http import HttpRequest
from django.shortcuts import redirect


class _FixedRows:
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnlyAdmin(_FixedRows):
    """For records that Beltsite writes and people only read."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class SingleRowAdmin(_FixedRows):
    """For a model with one row of settings: its list leads straight to that row."""

    model: Any

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        row = self.model.objects.get_or_create(pk=1)[0]
        return redirect(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", row.pk)
