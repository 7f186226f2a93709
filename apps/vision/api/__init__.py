from apps.vision.api import cameras, inspections

urlpatterns = [*cameras.urlpatterns, *inspections.urlpatterns]
