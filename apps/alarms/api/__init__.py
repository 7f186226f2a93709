from apps.alarms.api import alarms, feed

urlpatterns = [*alarms.urlpatterns, *feed.urlpatterns]
