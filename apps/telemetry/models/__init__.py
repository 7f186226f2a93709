from apps.telemetry.models import connections, imports, readings, rollups  # noqa: F401
