from django.apps import AppConfig


class BeltsiteConfig(AppConfig):
    name = "beltsite"

    def ready(self) -> None:
        from beltsite import celery  # noqa: F401  (makes it the default for every app's tasks)
