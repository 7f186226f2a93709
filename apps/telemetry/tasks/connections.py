from celery import shared_task

from apps.jobs.routines import routine
from apps.telemetry.plc import watching

start_unwatched = routine(watching.START, every_s=3, queue="streams")(watching.start_unwatched)
watch = shared_task(name=watching.WATCH)(watching.watch)
