from apps.monitoring.tasks import guidance, live, summaries, training  # noqa: F401
