from apps.monitoring.models import causes, live, tallies, verdicts  # noqa: F401
