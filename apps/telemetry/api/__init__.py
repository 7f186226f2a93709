from apps.telemetry.api import history, readings

urlpatterns = [*readings.urlpatterns, *history.urlpatterns]
