from apps.vision.tasks import cameras, inspections  # noqa: F401
