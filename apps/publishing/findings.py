"""An operator who watches the belts in the SCADA system must hear when that gets nothing."""

from apps.common.engine.findings import OUTPUT, Finding
from apps.publishing.engine import messages
from apps.publishing.models import MqttPublisher, OpcUaServer, OutputSettings

# Longer than a start, and than a broker's restart with the pause before the next attempt.
ON_DELAY_S = 30


def findings(now_s: float) -> list[Finding]:
    # The server is the only one of its name, and a publisher keeps its alarm through a rename.
    outputs: list[tuple[OutputSettings, int]] = [(row, 0) for row in OpcUaServer.objects.filter(enabled=True)]
    outputs += [(row, row.pk) for row in MqttPublisher.objects.filter(enabled=True)]
    found = []
    for row, subject_id in outputs:
        if fault := row.fault(now_s):
            words = messages.NOT_PUBLISHING(output=str(row), cause=fault), messages.USE_PAGES()
            found.append(
                Finding(OUTPUT, "site", str(row), "warning", *words, on_delay_s=ON_DELAY_S, subject_id=subject_id)
            )
    return found
