from typing import Any

from celery import shared_task, signals
from django.db import close_old_connections

from apps.jobs import leases, running
from apps.jobs.routines import routine

work = shared_task(name="jobs.work")(running.work)
rescue = routine("jobs.rescue", every_s=5)(running.rescue)
forget_old = routine("jobs.forget_old", every_s=3600)(running.forget_old)


@signals.worker_shutting_down.connect
def end_lasting_tasks(**kwargs: Any) -> None:
    leases.stopping.set()


@signals.task_prerun.connect
def check_connection(**kwargs: Any) -> None:
    close_old_connections()
