"""The manual's examples, entered in the admin site and sent to stand-ins."""

import json
import time
from functools import partial

import pytest
from standardwebhooks import Webhook

from apps.alarms import journal, silences
from apps.alarms.models import Alarm
from apps.common.engine.messages import verbatim
from apps.notifications import http_session, queueing
from apps.notifications.findings import findings
from apps.notifications.models import Delivery, Receiver
from tests.notifications import conftest
from tests.notifications.conftest import clear, deliver, receiver
from tests.notifications.maintenance_systems import Maximo, Sap, as_json
from tests.notifications.test_admin import DELIVERIES, FORM, RECEIVERS
from tests.receivers import KEY, Hooks

both = pytest.mark.parametrize("kind", [Maximo, Sap])
raise_alarm = partial(conftest.raise_alarm, details={"remedy": {"code": "set_frame"}})


@pytest.fixture
def set_up(hooks):
    def set_up(kind, **changes):
        hooks.answer = system = kind()
        fields = system.form(hooks.port) | changes
        Receiver.objects.create(name="CMMS", **fields | {"fetch_csrf_token": "fetch_csrf_token" in fields})
        return system

    return set_up


@pytest.fixture
def wait(clock):
    def wait(*waits_s):
        for seconds in waits_s:
            clock(seconds)
            deliver()

    return wait


def number_of(alarm):
    return Alarm.objects.get(pk=alarm.pk).work_order


@both
def test_an_episode_gets_one_order_with_its_late_advice_and_the_alarm_gets_the_number(client_as, hooks, wait, kind):
    admin, hooks.answer = client_as("admin"), (system := kind())
    admin.post(RECEIVERS + "add/", {**FORM, **system.form(hooks.port), "_test": "1"})
    deliver()
    assert Delivery.objects.get().state == "delivered"
    message = 'TB-curve: "44" mm\\ {{ site }}\n' + "inward " * 30
    alarm = raise_alarm(severity="warning", message=message, advice=verbatim(text=""))
    wait(5)
    raise_alarm(message=message)
    wait(26)
    clear(alarm)
    raise_alarm()
    wait(400)
    _, (number, order) = system.orders.items()
    assert number_of(alarm) == number and alarm.events.get(type="work_order").by == "CMMS"
    assert any(message.strip() in str(text) and "Raise the frame to 4°." in str(text) for text in order.values())
    assert str(order.get("wopriority") or order["MaintPriority"]) == "1"
    own = f"{RECEIVERS}{Receiver.objects.get().pk}/"
    for path in (own + "change/", own + "history/", f"{DELIVERIES}{Delivery.objects.latest('id').pk}/change/"):
        page = admin.get(path).text
        assert "request_id" in page or number in page
        assert "YOUR-API-KEY" not in page and "p@ss" not in page


@both
def test_whatever_becomes_of_a_request_there_is_one_order(set_up, wait, kind):
    system = set_up(kind)
    faults = [("after", None), ("after", 500), ("after", 504), ("before", None), ("before", 503), ("before", 200)]
    for count, fault in enumerate(faults, 1):
        system.faults = [fault]
        alarm = raise_alarm(kind=f"kind {count}")
        wait(31, 61)
        assert (len(system.orders), number_of(alarm)) == (count, max(system.orders)), fault


def test_an_order_waits_for_no_remedy_once_its_alarm_has_cleared_or_five_minutes_have_passed(set_up, wait):
    system, stopped, lasting = set_up(Sap), raise_alarm(details={}), raise_alarm("C2-curve", details={})
    wait(31)
    assert not system.orders
    clear(stopped)
    wait(260)
    assert list(system.orders) == [number_of(stopped)]
    wait(10)
    assert list(system.orders) == [number_of(stopped), number_of(lasting)]


def test_a_worker_that_dies_before_it_reads_the_answer_makes_no_second_order(set_up, wait, monkeypatch):
    system, alarm = set_up(Sap), raise_alarm()
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(http_session, "_document", lambda response: exit())
        wait(31)
    wait(1, 60)
    assert list(system.orders) == [number_of(alarm)]


def test_without_a_lookup_a_request_in_doubt_waits_for_a_person(set_up, wait, hooks):
    system = set_up(Sap, lookup="")
    system.faults = [("after", None), ("before", None)]
    made, lost = raise_alarm(), raise_alarm(kind="inspection")
    wait(31, 61, 400)
    assert [request.method for request in hooks.requests].count("POST") == 2
    assert [finding.message.code for finding in findings(time.time() + 901)] == ["delivery.overdue"]
    journal.set_work_order(made.pk, "10000001", by="planner")
    queueing.resend(lost.deliveries.all())
    wait(400)
    assert list(system.orders) == [number_of(made), number_of(lost)]
    assert not Delivery.objects.exclude(state="delivered").exists()


def test_a_refused_order_goes_out_with_the_corrected_template(set_up, wait):
    system, alarm = set_up(Maximo, lookup=""), raise_alarm("C2-curve")
    wait(31)
    assert "not valid" in Delivery.objects.get(in_doubt=False).answer
    template = Receiver.objects.get().body_template
    Receiver.objects.update(body_template=template.replace("{{ alarm.asset_number }}", "CV-104-07"))
    wait(2)
    assert list(system.orders) == [number_of(alarm)]


def test_drills_silenced_alarms_and_those_with_a_number_get_no_order(set_up, wait, hooks):
    set_up(Maximo)
    raise_alarm(drill_id=1)
    journal.set_work_order(raise_alarm(kind="inspection").pk, "WO-1", by="planner")
    silences.take_out_of_service("section", "C2-curve", "Belt change", by="planner")
    raise_alarm("C2-curve")
    wait(31)
    assert not hooks.requests and not Delivery.objects.filter(state="pending").exists()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"lookup": "oslc.wehre={{ request_id }}"}, "before any was created"),
        ({"number_path": "$.wonum"}, "lookup does not find it"),
        ({"number_path": "$.number", "lookup": ""}, "holds no number"),
        ({"headers": "apikey: WRONG-API-KEY"}, "The API key *** is not valid"),
    ],
)
def test_the_test_finds_a_set_up_that_would_lose_or_double_orders(set_up, changes, words):
    set_up(Maximo, **changes).orders["1000"] = {"description": "Oil the gearbox"}
    queueing.send_test(Receiver.objects.get(), by="admin")
    deliver()
    assert words in Delivery.objects.get(state="failed").answer


def test_a_webhook_with_a_template_gets_each_event_signed_under_an_oauth_token(hooks):
    with Hooks(lambda request: as_json(200, {"access_token": "token-123456"})) as provider:
        login = {"username": "id", "password": "secret-id", "token_address": f"{provider.url}?scope=a%20b"}
        template = '{"event": "{{ type }}", "alarm": {{ alarm.id }}, "remedy": {{ alarm.remedy.no_such_figure }}}'
        receiver(hooks.url, body_template=template, headers="x-key: hush-hush", **login)
        clear(alarm := raise_alarm())
        deliver()
    asked = provider.requests[0]
    assert (asked.body, asked.headers["Authorization"]) == (
        b"grant_type=client_credentials&scope=a+b",
        "Basic aWQ6c2VjcmV0LWlk",
    )
    assert "x-key" not in asked.headers
    assert [Webhook(KEY).verify(request.body, request.headers) for request in hooks.requests] == [
        {"event": f"alarm.{type}", "alarm": alarm.pk, "remedy": None} for type in ("raised", "cleared")
    ]
    assert {request.headers["authorization"] for request in hooks.requests} == {"Bearer token-123456"}


def test_the_form_names_each_fault(client_as):
    admin, form = client_as("admin"), {**FORM, **Maximo().form(1)}
    faults = {
        "body_template": ('{\n"a": {{ alarm.id }},,}', "line 2, column 21"),
        "headers": ("apikey hush", "Line 1"),
        "lookup": ("oslc.select=wonum", "request_id"),
        "number_path": ("$[", "JSONPath"),
        "token_address": ("http://id:hush@127.0.0.1/", "is shown"),
        "daily_summary": ("on", "no use"),
        "hours": ("shift 3", "last shift"),
    }
    page = admin.post(RECEIVERS + "add/", form | {name: typed for name, (typed, _) in faults.items()})
    errors = page.context["adminform"].form.errors
    assert [name for name, (_, words) in faults.items() if words not in errors[name][0]] == []
    assert "needs a template" in admin.post(RECEIVERS + "add/", form | {"body_template": ""}).text
    assert not Receiver.objects.exists()
    preview = admin.post(RECEIVERS + "preview/", {"template": form["body_template"]}).json()
    assert json.loads(preview["body"])["assetnum"] == "CV-104-07" and "alarm.uid" in preview["fields"]
    assert client_as("supervisor").post(RECEIVERS + "preview/").status_code in (302, 403)
