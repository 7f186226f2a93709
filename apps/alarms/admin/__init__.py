from apps.alarms.admin import outbox  # noqa: F401
