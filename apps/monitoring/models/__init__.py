from apps.monitoring.models import guidance, live  # noqa: F401
