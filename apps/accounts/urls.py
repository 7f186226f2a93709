from typing import Any

from django.contrib.auth import views
from django.http import HttpResponse
from django.urls import path

WALL_SESSION_S = 10 * 365 * 86_400


class LoginView(views.LoginView):
    def form_valid(self, form: Any) -> HttpResponse:
        if form.get_user().is_wall_display:
            self.next_page = "wall"
        response = super().form_valid(form)
        if form.get_user().is_wall_display:
            self.request.session.set_expiry(WALL_SESSION_S)
        return response


urlpatterns = [
    path("login/", LoginView.as_view(), name="login"),
    path("logout/", views.LogoutView.as_view(), name="logout"),
    path(
        "password/",
        views.PasswordChangeView.as_view(template_name="registration/password.html", success_url="/"),
        name="password",
    ),
]
