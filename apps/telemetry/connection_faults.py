import time

from apps.telemetry.models.connections import Connection
from apps.telemetry.plc import health


def connection_faults() -> dict[int, str]:
    """Why a PLC connection gives no readings, by sensor id."""
    faults, now_s = {}, time.time()
    for connection in health.with_health(Connection.objects.only("name", "enabled", "health")):
        if fault := health.link_fault(connection, now_s):
            faults.update(
                {tag.sensor_id: f"Connection {connection} is down: {fault}." for tag in connection.tags.all()}
            )
        for state in health.tag_states(connection, now_s):
            if state.fault:
                faults[state.tag.sensor_id] = f"Tag {state.tag} on {connection}: {state.fault}."
    return faults
