"""Fields and constraints that the plant's models share."""

from typing import Any

from django.core.validators import RegexValidator
from django.db import models

from apps.plant.engine.description import CODE_PATTERN


def code_field() -> Any:
    return models.CharField(
        max_length=64,
        unique=True,
        validators=[RegexValidator(CODE_PATTERN, "Use letters, digits and _ . : - only.")],
        help_text="Short and unique. Files, the API and messages use it.",
    )


def asset_field() -> Any:
    return models.CharField(max_length=120, blank=True, help_text="Its number in your maintenance system.")


def positive(model: str, *fields: str) -> list[models.BaseConstraint]:
    # PostgreSQL sorts NaN above every number, so the upper bound keeps that out too.
    return [
        models.CheckConstraint(
            name=f"{model}_{field}_positive",
            condition=models.Q(**{f"{field}__gt": 0, f"{field}__lte": 1e7}),
            violation_error_message=f"{field} must be above 0, and at most 10,000,000.",
        )
        for field in fields
    ]


def within(model: str, field: str, low: float, high: float) -> models.BaseConstraint:
    return models.CheckConstraint(
        name=f"{model}_{field}_in_range",
        condition=models.Q(**{f"{field}__range": (low, high)}),
        violation_error_message=f"{field} must be from {low:g} to {high:g}.",
    )
