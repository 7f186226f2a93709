"""Running an output for as long as it is enabled, on whichever worker holds its lease."""

import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from django import db

from apps.common.engine.errors import InputError
from apps.common.languages import worded_for
from apps.jobs import leases
from apps.plc.engine.client import Endpoint, explained
from apps.plc.polling import FIRST_RETRY_S, LONGEST_RETRY_S, REPORT_EVERY_S
from apps.publishing.engine.results import Output
from apps.publishing.engine.server_setup import ServerSetup
from apps.publishing.feed import Feed
from apps.publishing.models import MqttPublisher, OpcUaServer, OutputHealth

logger = logging.getLogger(__name__)

Row = OpcUaServer | MqttPublisher
STARTS = {OpcUaServer: "publishing.start_server", MqttPublisher: "publishing.start_publishers"}


def setup_of(row: OpcUaServer) -> ServerSetup:
    return ServerSetup(**{field.name: getattr(row, field.name) for field in fields(ServerSetup)})


def endpoint_of(row: MqttPublisher) -> Endpoint:
    return Endpoint(
        "mqtt", **{field.name: getattr(row, field.name) for field in fields(Endpoint) if hasattr(row, field.name)}
    )


def keep_publishing(model: type[Row], pk: int, alive: Callable[[], bool]) -> None:
    retry_s, fault = FIRST_RETRY_S, ""
    while alive():
        started_s = time.monotonic()
        try:
            if (row := model.objects.filter(pk=pk, enabled=True).first()) is None:
                return
            if not (fault := _session(row, alive, fault)):
                continue
            _report(row, fault)
        except db.Error:
            db.connection.close()
        if time.monotonic() - started_s > 2 * LONGEST_RETRY_S:
            retry_s = FIRST_RETRY_S
        leases.stopping.wait(retry_s)
        retry_s = min(2 * retry_s, LONGEST_RETRY_S)


def _session(row: Row, alive: Callable[[], bool], last_fault: str) -> str:
    """Publish until the settings change or the lease ends, or else return why it failed."""
    try:
        with contextlib.ExitStack() as stack:
            if isinstance(row, MqttPublisher):
                stack.enter_context(explained(endpoint_of(row)))
            stack.enter_context(worded_for(row.language))
            output = stack.enter_context(contextlib.closing(_open(row)))
            feed, check_s = stack.enter_context(contextlib.closing(Feed(output))), 0.0
            while alive():
                feed.step()
                if time.monotonic() >= check_s:
                    check_s = time.monotonic() + REPORT_EVERY_S
                    with contextlib.suppress(db.Error):  # the feed makes every tag unknown meanwhile
                        if _settings(type(row).objects.filter(pk=row.pk).first()) != _settings(row):
                            break
                        _report(row, "")
    except InputError as error:
        return str(error)
    except db.Error:
        raise
    except Exception as error:  # a protocol's library can fail in any way
        fault = f"it failed ({type(error).__name__}); the cause is in the server's log"
        if fault != last_fault:
            logger.exception("%s failed", row)
        return fault
    return ""


def _open(row: Row) -> Output:
    """Loads only the library that this output needs."""
    if isinstance(row, OpcUaServer):
        from apps.publishing.engine.opcua_server import OpcUaOutput

        if not row.key:
            raise InputError("the certificate's key is missing; empty the certificate to have a new one made")
        return OpcUaOutput(setup_of(row))
    from apps.plc.engine.sparkplug_payloads import SEQUENCE_LENGTH
    from apps.publishing.engine.mqtt_outputs import JsonOutput, SparkplugOutput

    if row.format == MqttPublisher.Format.JSON:
        return JsonOutput(endpoint_of(row), row.client_id, row.prefix)
    health, _ = OutputHealth.objects.get_or_create(pk=row.health_key)
    OutputHealth.objects.filter(pk=health.pk).update(sessions=health.sessions + 1)
    return SparkplugOutput(endpoint_of(row), row.client_id, row.group, row.node, health.sessions % SEQUENCE_LENGTH)


def _settings(row: Row | None) -> list[Any]:
    return [getattr(row, field.attname) for field in row._meta.concrete_fields] if row else []


def _report(row: Row, fault: str) -> None:
    OutputHealth.objects.update_or_create(pk=row.health_key, defaults={"reported_s": time.time(), "fault": fault})
