from apps.alarms.tasks import outbox  # noqa: F401
