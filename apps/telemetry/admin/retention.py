from django.contrib import admin
from simple_history.admin import SimpleHistoryAdmin

from apps.common.admin import SingleRowAdmin
from apps.telemetry.models.retention import Retention


@admin.register(Retention)
class RetentionAdmin(SingleRowAdmin, SimpleHistoryAdmin):
    pass
