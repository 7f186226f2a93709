"""Who is calling the API, and what they may do."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, permissions

from apps.accounts.models import Role, User
from apps.accounts.roles import has_role
from apps.accounts.tokens import holder_of


class BearerAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[User, None] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if user := holder_of(secret.strip()):
            return user, None
        raise exceptions.AuthenticationFailed("This token is unknown or revoked.")

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class RolePermission(permissions.BasePermission):
    """Reading needs the view's `read_role` (viewer); anything else, its `write_role` (supervisor)."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if request.method in permissions.SAFE_METHODS:
            role = getattr(view, "read_role", Role.VIEWER)
        else:
            role = getattr(view, "write_role", Role.SUPERVISOR)
        self.message = f"This needs the {role} role."
        return has_role(request.user, role)
