"""The sweep: the alarms that no new reading brings about."""

import logging
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from django.db import InterfaceError, OperationalError

from apps.alarms import lifecycle, plant_changes, silences
from apps.alarms.models import Alarm
from apps.cameras import findings as cameras
from apps.common.engine.findings import ASSESSMENT, CAMERAS_BEHIND, DELIVERY, DISK, NO_DATA, OUTPUT, Finding
from apps.common.times import at
from apps.flow import findings as flow
from apps.inspections import findings as inspections
from apps.monitoring import disk_space, faulty_sensors, health, isolation, silent_sensors
from apps.monitoring.models import output_findings_wanted
from apps.notifications import findings as deliveries
from apps.plant.current import current_plant

logger = logging.getLogger(__name__)

# After Beltsite itself was down, sensors get this long to be heard again.
WAKING_S = 15


def sweep(now_s: float) -> None:
    now, stored = at(now_s), current_plant()
    awake = now_s - health.beat("errands", now_s) >= WAKING_S
    plant_changes.follow(stored, now)
    active = set(Alarm.objects.filter(active=True, drill_id=None).values_list("kind", "subject"))
    sources: list[tuple[Collection[str], Callable[[], list[Finding]]]] = [
        ([NO_DATA], partial(silent_sensors.findings, stored, now_s, may_begin=awake)),
        (faulty_sensors.KINDS, partial(faulty_sensors.findings, stored, now_s)),
        ([ASSESSMENT], partial(isolation.findings, now_s)),
        (flow.KINDS, partial(flow.findings, active, now_s, stored)),
        (inspections.KINDS, partial(inspections.findings, stored)),
        ([DELIVERY], partial(deliveries.findings, now_s)),
        ([OUTPUT], partial(_output_findings, now_s)),
        ([CAMERAS_BEHIND], cameras.findings),
        ([DISK], partial(disk_space.findings, active, now_s)),
    ]
    for kinds, findings in sources:
        try:
            lifecycle.reconcile(kinds, findings(), now, stored)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("alarms of kind %s could not be judged", ", ".join(kinds))
    silences.expire(now)
    lifecycle.escalate(now)


def _output_findings(now_s: float) -> list[Finding]:
    answers: list[tuple[object, Any]] = list(output_findings_wanted.send(None, now_s=now_s))
    return [finding for _, found in answers for finding in found]
