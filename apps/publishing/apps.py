from typing import Any

from django.apps import AppConfig


class PublishingConfig(AppConfig):
    name = "apps.publishing"

    def ready(self) -> None:
        from apps.monitoring.models import output_findings_wanted

        output_findings_wanted.connect(_findings)


def _findings(now_s: float, **signal: Any) -> object:
    from apps.publishing.findings import findings

    return findings(now_s)
