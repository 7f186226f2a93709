from apps.vision.models import cameras, inspections  # noqa: F401
