"""One entry of a plant file into its row and back, through the admin site's own form, so that both obey one rule."""

import json
from collections.abc import Mapping
from datetime import time
from typing import Any

from django import forms
from django.db.models import Model

from apps.common.engine.errors import InputError
from apps.common.fields import SecretField
from apps.plant.engine.checks import by_folded_case

Entry = dict[str, Any]
Form = type[forms.ModelForm]
# By field name, the id that each code stands for.
Codes = Mapping[str, Mapping[str, int]]


def entry_of(row: Model, form: Form) -> Entry:
    """What the row holds, without its secrets and its blanks."""
    values = {name: _plain(getattr(row, name)) for name in _open_fields(form)}
    return {name: value for name, value in values.items() if value not in (None, "")}


def save_entry(row: Model, form: Form, entry: Entry, codes: Codes, *, place: str, by: str) -> list[str]:
    """What the entry leaves out stays as it is. Saves only a change, and gives the fields that changed."""
    secrets = [field.name for field in row._meta.fields if isinstance(field, SecretField)]  # a form may derive one
    before = {name: row.serializable_value(name) for name in (*form.base_fields, *secrets)}
    data = {name: _typed(before[name]) for name in _open_fields(form)}
    for name, value in entry.items():
        try:
            data[name] = _form_value(form.base_fields.get(name), value, codes.get(name), name)
        except InputError as error:
            raise InputError(f"{place}.{name}: {error}") from error
    filled = form(data, instance=row)
    for name, causes in filled.errors.items():
        raise InputError(f"{place}.{name}: {causes[0]}" if name in form.base_fields else f"{place}: {causes[0]}")
    changed = [name for name in before if row.serializable_value(name) != before[name]]
    if changed or row.pk is None:
        row._change_reason = by[:100]  # type: ignore[attr-defined]
        row.save()
    return changed


def _open_fields(form: Form) -> list[str]:
    fields = form._meta.model._meta.fields
    return [field.name for field in fields if field.name in form.base_fields and not isinstance(field, SecretField)]


def _form_value(field: forms.Field | None, value: Any, ids: Mapping[str, int] | None, name: str) -> str:
    if field is None:
        raise InputError("unknown key")
    if isinstance(field, forms.BooleanField) and not isinstance(value, bool):
        raise InputError("must be true or false, without quotes")
    text = _typed(value)
    if ids is not None:
        if (code := spelt_as(text, list(ids))) not in ids:
            raise InputError(f"there is no {name} {text}")
        return str(ids[code])
    return spelt_as(text, [str(choice) for choice, _ in getattr(field, "choices", ())])


def spelt_as(text: str, known: list[str]) -> str:
    """Text in another letter case means the one spelling that it matches."""
    return text if text in known else by_folded_case(known).get(text.strip().casefold(), text)


def _typed(value: Any) -> str:
    """As it would be typed into the form."""
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, list):
        return ",".join(map(_typed, value))
    return "" if value is None else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    return str(value) if isinstance(value, Model) else value
