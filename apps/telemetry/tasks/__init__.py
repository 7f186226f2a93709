from apps.telemetry.tasks import connections, history  # noqa: F401
