from apps.monitoring.tasks import guidance, live  # noqa: F401
