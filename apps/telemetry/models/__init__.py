from apps.telemetry.models import connections, imports, readings, retention, rollups  # noqa: F401
