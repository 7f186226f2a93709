from apps.vision.admin import cameras, inspections  # noqa: F401
