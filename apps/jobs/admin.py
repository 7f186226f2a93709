from django.contrib import admin

from apps.common.admin import ReadOnlyAdmin
from apps.jobs.models import Job


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin, admin.ModelAdmin[Job]):
    list_display = ["title", "state", "progress", "message", "started_by", "created_at"]
    list_filter = ["state", "queue"]
    search_fields = ["title"]

    def progress(self, job: Job) -> str:
        return f"{job.fraction:.0%}"
