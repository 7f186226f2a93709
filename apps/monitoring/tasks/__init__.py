from apps.monitoring.tasks import guidance, live, training  # noqa: F401
