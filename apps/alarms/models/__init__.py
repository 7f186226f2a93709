from apps.alarms.models import alarms, outbox  # noqa: F401
