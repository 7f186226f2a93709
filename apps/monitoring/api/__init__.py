from apps.monitoring.api import guidance, metrics, status, summaries

urlpatterns = [*status.urlpatterns, *guidance.urlpatterns, *summaries.urlpatterns, *metrics.urlpatterns]
