from apps.telemetry.admin import connections, retention  # noqa: F401
