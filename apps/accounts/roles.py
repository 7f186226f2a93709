"""Role checks for pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from apps.accounts.models import User
from apps.common.faults import refusal

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponseBase]


def has_role(user: Any, role: str) -> bool:
    return isinstance(user, User) and user.can(role)


def role_required(role: str) -> Callable[[View[P]], View[P]]:
    """Every page already needs a login. This asks for more."""

    def decorate(view: View[P]) -> View[P]:
        @wraps(view)
        def checked(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
            if not has_role(request.user, role):
                return refusal(request, 403, f"This needs the {role} role.")
            return view(request, *args, **kwargs)

        return checked

    return decorate
