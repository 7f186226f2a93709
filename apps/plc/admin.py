import time
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from apps.common.admin import AutocompleteRows
from apps.common.engine.errors import InputError
from apps.common.history_admin import HistoryAdmin
from apps.common.remote_admin import SaveAndTestAdmin, health_label, local_time
from apps.common.times import at
from apps.jobs.models import Job
from apps.jobs.routines import wake
from apps.plant.models import Sensor
from apps.plc import browsing, forms, health, polling, trial
from apps.plc.engine import identity
from apps.plc.models import Connection, Tag

BROWSE = "Save and browse for tags"


class TagInline(AutocompleteRows, admin.TabularInline[Tag, Connection]):
    model = Tag
    revertible = True
    autocomplete_fields = ["sensor"]
    verbose_name_plural = "tags (reading = raw value × scale + offset, in the sensor's unit)"
    max_num = forms.MAX_TAGS

    def get_extra(self, request: HttpRequest, obj: Connection | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1


@admin.register(Connection)
class ConnectionAdmin(SaveAndTestAdmin, HistoryAdmin):
    list_display = ["name", "protocol", "host", "port", "state"]
    change_form_template = "admin/plc/change_form.html"
    readonly_fields = ["protocol", "state", "latest", "thumbprints"]

    class Media:
        css = {"all": ["css/remote.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Connection]:
        return health.with_health(Connection.objects.all())

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("<int:pk>/test/<int:job_id>/", view(self.test_view), name="plc_connection_test"),
            path("<int:pk>/browse/<int:job_id>/", view(self.browse_view), name="plc_connection_browse"),
            path("<int:pk>/beltsite.der", view(self.certificate_view), name="plc_connection_certificate"),
            *super().get_urls(),
        ]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.GET.get("protocol") in Connection.Protocol.values:
            return super().add_view(request, *args, **kwargs)
        choices = [(Connection.Protocol(name), entry.summary) for name, entry in forms.PROTOCOLS.items()]
        return self._page(request, "choose_protocol", title="Add a PLC connection", choices=choices)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().render_change_form(request, {**context, "browse_button": BROWSE}, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Connection | None = None, *args: Any, **kwargs: Any) -> Any:
        kwargs["form"] = type("Form", (forms.ConnectionForm,), {"protocol": _protocol(request, obj)})
        return super().get_form(request, obj, *args, **kwargs)

    def get_inlines(self, request: HttpRequest, obj: Connection | None = None) -> Any:
        return [type("Tags", (TagInline,), {"form": forms.PROTOCOLS[_protocol(request, obj)].tag_form})]

    def get_fieldsets(self, request: HttpRequest, obj: Connection | None = None) -> Any:
        protocol = _protocol(request, obj)
        certificates = {"fields": ["trusted_certificate", "client_certificate", "client_key"], "classes": ["collapse"]}
        shown = ["thumbprints"] if obj and (obj.trusted_certificate or obj.client_certificate) else []
        fields = ["host", "port", *forms.PROTOCOLS[protocol].connection_fields, *shown]
        return [
            (None, {"fields": ["name", "enabled", *(["state", "latest"] if obj else [])]}),
            (Connection.Protocol(protocol).label, {"fields": fields}),
            ("Certificates", certificates),
        ]

    @admin.display(description="health")
    def state(self, row: Connection) -> str:
        now_s = time.time()
        if not row.enabled:
            return health_label("idle", "Switched off")
        if fault := health.link_fault(row, now_s):
            return health_label("bad", "Not connected", fault)
        states = health.tag_states(row, now_s)
        good = sum(not state.fault for state in states)
        since = f"Connected since {local_time(at(row.health.since_s))}"
        return health_label("good" if good == len(states) else "bad", f"Fresh tags: {good} of {len(states)}", since)

    @admin.display(description="latest values")
    def latest(self, row: Connection) -> str:
        states = [(state, state.time_s and at(state.time_s)) for state in health.tag_states(row, time.time())]
        return render_to_string("admin/plc/latest.html", {"states": states}) if states else "None"

    def thumbprints(self, row: Connection) -> str:
        server = identity.thumbprint(row.trusted_certificate) if row.trusted_certificate else "none yet"
        if not row.client_certificate:
            return f"Trusted: {server}"
        url = reverse("admin:plc_connection_certificate", args=[row.pk])
        words = 'Trusted: {}<br>Beltsite: {} (<a href="{}">download it</a> for the server to trust)'
        return format_html(words, server, identity.thumbprint(row.client_certificate), url)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        wake(polling.START, "streams")

    def start_test(self, request: HttpRequest, obj: Connection) -> HttpResponse:
        if request.POST.get("_test") == BROWSE and obj.protocol == Connection.Protocol.OPCUA:
            return _browse(request, obj, browsing.TOP)
        return redirect("admin:plc_connection_test", obj.pk, trial.start(obj, by=str(request.user)).pk)

    def test_view(self, request: HttpRequest, pk: int, job_id: int) -> HttpResponse:
        row = get_object_or_404(Connection, pk=pk)
        if request.method == "POST":
            return self.start_test(request, row)
        job = get_object_or_404(Job, pk=job_id, arguments={"connection_id": pk})
        return self._job_page(request, "test", row, job)

    def browse_view(self, request: HttpRequest, pk: int, job_id: int) -> HttpResponse:
        row = get_object_or_404(Connection, pk=pk)
        job = get_object_or_404(Job, pk=job_id, function=browsing.FUNCTION, arguments__connection_id=pk)
        trail, children = job.arguments["trail"], (job.result or {}).get("children", [])
        for index, child in enumerate(children):
            child["typed"] = request.POST.get(f"sensor-{index}", "").strip()
        if "add" in request.POST:
            try:
                browsing.add_tags(row, codes := {own["address"]: own["typed"] for own in children if own["typed"]})
            except InputError as error:
                messages.error(request, f"No tag was added. {error}")
            else:
                messages.info(request, f"Tags added: {len(codes)}.")
                return redirect(request.path)
        elif request.method == "POST":
            trails = {("up", str(length)): trail[:length] for length in range(1, len(trail) + 1)}
            trails |= {("open", str(n)): [*trail, [own["name"], own["address"]]] for n, own in enumerate(children)}
            if chosen := next((trails[item] for item in request.POST.items() if item in trails), None):
                return _browse(request, row, chosen)
            return _browse(request, row, trail, request.POST.get("containing", "").replace("\0", "").strip()[:100])
        tags = list(row.tags.values_list("address", "sensor__code"))
        for child in children:
            child["sensors"] = [code for address, code in tags if address == child["address"]]
        free = Sensor.objects.filter(retired_at=None, tag=None).order_by("code").values_list("code", flat=True)
        return self._job_page(request, "browse", row, job, children=children, free_sensors=free)

    def _job_page(self, request: HttpRequest, name: str, row: Connection, job: Job, **context: Any) -> HttpResponse:
        response = self._page(request, name, title=job.title, connection=row, job=job, **context)
        if not job.finished:
            response["Refresh"] = "1"
        return response

    def certificate_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        certificate = get_object_or_404(Connection, pk=pk).client_certificate
        if not certificate:
            raise Http404
        return HttpResponse(identity.der(certificate), content_type="application/pkix-cert")

    def _page(self, request: HttpRequest, name: str, **context: Any) -> HttpResponse:
        context = {**self.admin_site.each_context(request), "opts": self.opts, **context}
        return render(request, f"admin/plc/{name}.html", context)


def _browse(request: HttpRequest, row: Connection, trail: browsing.Trail, containing: str = "") -> HttpResponse:
    job = browsing.start(row, trail, containing, by=str(request.user))
    return redirect("admin:plc_connection_browse", row.pk, job.pk)


def _protocol(request: HttpRequest, row: Connection | None) -> str:
    return row.protocol if row else request.GET["protocol"]
