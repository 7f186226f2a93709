from apps.monitoring.api import adjusting, diagnosis, metrics, reports, status

urlpatterns = [path for module in (status, diagnosis, adjusting, reports, metrics) for path in module.urlpatterns]
