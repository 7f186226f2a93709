from apps.telemetry.admin import connections, history  # noqa: F401
