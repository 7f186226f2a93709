import itertools
import re
from io import StringIO
from uuid import UUID

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from apps.accounts import tokens
from apps.accounts.models import Token, User
from apps.accounts.roles import create_first_admin
from apps.alarms import lifecycle
from apps.alarms.models import Alarm
from apps.common.engine.findings import Finding
from apps.common.engine.messages import verbatim
from apps.plant.models import Site

WRITING = ("POST", "PUT", "PATCH", "DELETE")
OPEN = {"/language/", "/language/catalogue.js", "/login/", "/healthz"}


def every_path(patterns=None, prefix="/"):
    """An address for each route of the site, with its parameters filled in."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = re.sub(r"<uuid:\w+>|\(\?P<frame>[^)]*\)", str(UUID(int=0)), str(pattern.pattern))
        route = re.sub(r"\(\?P<\w+>[^)]*\)|<(int|path):\w+>", "1", route).strip("^$")
        route = prefix + re.sub(r"<[\w:]+>", "TB-curve", route)
        yield from every_path(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def is_refused(answer):
    return answer.status_code in (401, 403) or "/login/" in answer.get("Location", "")


def test_only_the_login_page_and_the_health_check_are_open(test_bed):
    client = Client()
    assert {
        path for path in every_path() if not is_refused(client.get(path)) or not is_refused(client.post(path))
    } == OPEN


def writes_in(queries):
    writing = r"\b(UPDATE \S+ SET|DELETE FROM|INSERT INTO|EXECUTE write_)"
    return [query["sql"] for query in queries if re.search(writing, query["sql"])]


def test_a_viewer_is_refused_the_very_requests_that_an_admin_may_make(test_bed, client_as):
    lifecycle.apply_findings(
        [Finding("deviation", "section", "TB-curve", "warning", verbatim(text="Drift"))], [], timezone.now()
    )
    alarm, section = Alarm.objects.get().pk, "/api/v1/sections/TB-curve"
    reading = {"sensor": "TB-deviation", "time": timezone.now().isoformat(), "value": 3}
    requests = {
        "/api/v1/readings/": [reading],
        f"/api/v1/alarms/{alarm}/acknowledge/": {"note": "Seen"},
        "/api/v1/silences/": {"subject_type": "section", "subject": "TB-curve", "reason": "Repair"},
        f"{section}/adjustments/": {"elevation_deg": 4},
        "/api/v1/robots/": {"code": "R1", "conveyor": "TB"},
        "/admin/accounts/token/add/": {"name": "SAP", "role": "admin"},
        "/replay/": {"section": test_bed.section_ids["TB-curve"], "start": "2025-01-01", "end": "2025-01-02"},
    }
    clients = {role: client_as(role) for role in ("viewer", "admin")}
    Site.current()
    for (path, body), role in itertools.product(requests.items(), clients):
        with CaptureQueriesContext(connection) as queries:
            answer = clients[role].post(path, body, **({"content_type": "application/json"} if "/api/" in path else {}))
        allowed = role == "admin"
        assert (answer.status_code < 400 and not is_refused(answer), bool(writes_in(queries))) == (allowed,) * 2, path


def test_a_viewer_can_post_nowhere(test_bed, client_as):
    client = client_as("viewer")
    Site.current()  # its one row is made on first use
    for path in set(every_path()) - OPEN - {"/logout/", "/admin/logout/", "/password/"}:
        with CaptureQueriesContext(connection) as queries:
            answers = [client.generic(method, path, "{}", "application/json") for method in WRITING]
        assert not writes_in(queries), path
        if path.startswith(("/api/", "/admin/")):
            assert all(is_refused(answer) or answer.status_code == 405 for answer in answers) or "what-if" in path, path


def test_a_device_reads_nothing_and_only_sends_data(test_bed, api_as):
    device = api_as("device")
    paths = set(every_path()) - OPEN
    assert [path for path in paths if not is_refused(device.get(path))] == []
    accepted = {path for path in paths if not is_refused(device.post(path))}
    assert "/api/v1/readings/" in accepted
    assert all(re.search("readings|pictures|inspections", path) for path in accepted), accepted


def test_a_supervisor_cannot_open_the_admin_site(test_bed, client_as):
    client = client_as("supervisor")
    paths = [path for path in every_path() if path.startswith("/admin/") and path != "/admin/logout/"]
    assert [path for path in paths if not is_refused(client.get(path))] == []


def test_a_token_is_stored_as_a_digest_and_stops_working_when_revoked(test_bed, client):
    printed = StringIO()
    call_command("create_token", "historian", "--role=viewer", stdout=printed)
    (secret,) = printed.getvalue().splitlines()
    assert secret not in str([list(model.objects.values()) for model in (Token, User)])
    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/v1/plant/", headers=headers).status_code == 200
    tokens.revoke(Token.objects.all())
    assert client.get("/api/v1/plant/", headers=headers).status_code == 401


def test_a_token_made_in_the_admin_is_shown_once_and_works(client_as, client):
    admin = client_as("admin")
    page = admin.post("/admin/accounts/token/add/", {"name": "SAP", "role": "viewer"}, follow=True).text
    secret = re.search(r"<code>(.+?)</code>", page)[1]
    assert client.get("/api/v1/alarms/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    assert secret not in admin.get("/admin/accounts/token/").text


def test_an_admin_adds_a_person_who_can_then_sign_in(client_as, client):
    fields = {"username": "night", "password1": "lamp-room-17", "password2": "lamp-room-17", "role": "supervisor"}
    assert client_as("admin").post("/admin/accounts/user/add/", fields, follow=True).redirect_chain
    assert client.post("/login/", {"username": "night", "password": "lamp-room-17"}).url == "/"


def test_logins_are_rate_limited(db, client):
    password = create_first_admin()
    assert create_first_admin() is None
    for _ in range(5):
        client.post("/login/", {"username": "admin", "password": "wrong"})
    assert client.post("/login/", {"username": "admin", "password": password}).status_code == 429


@pytest.mark.parametrize(("wall", "page", "days"), [(True, "/wall/", 3650), (False, "/", 14)])
def test_only_a_wall_display_stays_signed_in(db, client, wall, page, days):
    User.objects.create_user("screen", "secret", is_wall_display=wall)
    for address in ("/login/", client.get("/").url):
        assert client.post(address, {"username": "screen", "password": "secret"}).url == page
    assert client.get("/", follow=True).request["PATH_INFO"] == page
    assert client.get("/", headers={"Referer": "http://testserver/wall/"}).status_code == 200
    assert client.session.get_expiry_age() == days * 86_400


@pytest.mark.parametrize("change", [{"role": "supervisor", "is_active": "on"}, {"role": "admin"}])
def test_the_only_admin_cannot_give_up_being_one(db, client, change):
    client.post("/login/", {"username": "admin", "password": create_first_admin()})
    # None of these can open Admin.
    tokens.issue("script", "admin")
    User.objects.create_user("no-password", role="admin")
    other = User.objects.create_user("left", "secret", role="admin", is_active=False)
    me = User.objects.get(username="admin")
    own = f"/admin/accounts/user/{me.pk}/"
    refused = client.post(f"{own}change/", {"username": "admin", **change})
    assert refused.context["adminform"].form.has_error("__all__", "only_admin")
    assert client.post(f"{own}delete/", {"post": "yes"}).status_code == 403
    client.post("/admin/accounts/user/", {"action": "delete_selected", "_selected_action": me.pk, "post": "yes"})
    client.post(f"{own}password/", {"usable_password": "false", "unset-password": "1"})
    me.refresh_from_db()
    assert me.is_staff and me.has_usable_password()

    client.post(f"/admin/accounts/user/{other.pk}/change/", {"username": "left", "role": "admin", "is_active": "on"})
    assert "Active: no → yes." in client.get(f"/admin/accounts/user/{other.pk}/history/").text
    assert client.post(f"{own}password/", dict.fromkeys(["password1", "password2"], "lamp-room-17")).status_code == 302
    assert client.post(f"{own}change/", {"username": "admin", **change}).status_code == 302
    assert not User.objects.get(pk=me.pk).is_staff


@pytest.mark.parametrize("name", ["screen", "new"])
def test_a_command_restores_an_admin_even_one_who_is_locked_out(db, client, name):
    User.objects.create_user("screen", "forgotten", is_wall_display=True, is_active=False)
    for _ in range(5):
        client.post("/login/", {"username": name, "password": "wrong"})
    printed = StringIO()
    call_command("restore_admin", name, stdout=printed, stderr=StringIO())
    call_command("restore_admin", name, "--keep-password", stdout=printed, stderr=StringIO())
    client.post("/login/", {"username": name, "password": printed.getvalue().strip()})
    assert client.get("/admin/").status_code == 200
