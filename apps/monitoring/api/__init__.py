from apps.monitoring.api import guidance, status, summaries

urlpatterns = [*status.urlpatterns, *guidance.urlpatterns, *summaries.urlpatterns]
