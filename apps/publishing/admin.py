import time
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from apps.common.admin import SingleRowAdmin
from apps.common.history_admin import HistoryAdmin
from apps.common.remote_admin import SaveAndTestAdmin, health_label
from apps.jobs.models import Job
from apps.jobs.routines import wake
from apps.plc.engine import identity
from apps.publishing import forms, running, trial
from apps.publishing.models import MqttPublisher, OpcUaServer


class OutputAdmin(SaveAndTestAdmin, HistoryAdmin):
    class Media:
        css = {"all": ["css/remote.css"]}

    @admin.display(description="health")
    def state(self, row: running.Row) -> str:
        if not (row.pk and row.enabled):
            return health_label("idle", "Not publishing")
        fault = row.fault(time.time())
        return health_label("bad", "Not publishing", fault) if fault else health_label("good", "Publishing")

    def get_urls(self) -> list[URLPattern]:
        view, name = self.admin_site.admin_view(self.test_view), f"publishing_{self.opts.model_name}_test"
        return [path("<int:pk>/test/<int:job_id>/", view, name=name), *super().get_urls()]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        wake(running.STARTS[type(obj)], "streams")

    def start_test(self, request: HttpRequest, obj: running.Row) -> HttpResponse:
        job = trial.start(obj, by=str(request.user))
        return redirect(f"admin:publishing_{self.opts.model_name}_test", obj.pk, job.pk)

    def test_view(self, request: HttpRequest, pk: int, job_id: int) -> HttpResponse:
        row = get_object_or_404(self.model, pk=pk)
        if request.method == "POST":
            return self.start_test(request, row)
        job = get_object_or_404(Job, pk=job_id, arguments={"model": self.opts.label, "pk": pk})
        context = {
            **self.admin_site.each_context(request),
            "title": job.title,
            "job": job,
            "row": row,
            "opts": self.opts,
        }
        response = render(request, "admin/publishing/test.html", context)
        if not job.finished:
            response["Refresh"] = "1"
        return response


@admin.register(OpcUaServer)
class OpcUaServerAdmin(SingleRowAdmin, OutputAdmin):
    form = forms.ServerForm
    readonly_fields = ["state", "for_clients"]
    fieldsets = [
        (None, {"fields": ["enabled", "state", "for_clients", "language"]}),
        ("Address", {"fields": ["address", "port", "host_name"]}),
        ("Who may read", {"fields": ["username", "password", "allow_anonymous", "allow_unencrypted"]}),
        ("Certificates", {"fields": ["trusted_clients", "certificate", "key"], "classes": ["collapse"]}),
    ]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.certificate_view)
        return [path("<int:pk>/beltsite.der", view, name="publishing_opcuaserver_certificate"), *super().get_urls()]

    def for_clients(self, row: OpcUaServer) -> str:
        if not row.certificate:
            return "A certificate is made when you enable the server."
        download = reverse("admin:publishing_opcuaserver_certificate", args=[row.pk])
        words = '{}<br>Certificate: {} (<a href="{}">download it</a> for clients to trust)'
        return format_html(words, running.setup_of(row).url, identity.thumbprint(row.certificate), download)

    def certificate_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not (certificate := get_object_or_404(OpcUaServer, pk=pk).certificate):
            raise Http404
        return HttpResponse(identity.der(certificate), content_type="application/pkix-cert")


@admin.register(MqttPublisher)
class MqttPublisherAdmin(OutputAdmin):
    form = forms.PublisherForm
    list_display = ["name", "format", "host", "port", "state"]
    readonly_fields = ["state"]
    fieldsets = [
        (None, {"fields": ["name", "enabled", "state"]}),
        ("Broker", {"fields": ["host", "port", "security", "username", "password"]}),
        ("Messages", {"fields": ["format", "prefix", "group", "node", "language"]}),
        (
            "Certificates",
            {"fields": ["trusted_certificate", "client_certificate", "client_key"], "classes": ["collapse"]},
        ),
    ]
