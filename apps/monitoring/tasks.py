import time

from django.utils import timezone

from apps.advice import diagnosing, issuing
from apps.alarms.queries import strip
from apps.forecasting import schedule
from apps.jobs.routines import routine
from apps.monitoring import disk_space, health, push
from apps.monitoring.cycle import run_cycle
from apps.monitoring.drills import run_drills
from apps.monitoring.models import SectionState
from apps.monitoring.sweep import sweep
from apps.readings import drills


@routine("monitoring.cycle", every_s=1, queue="live", alone=False)
def cycle() -> None:
    run_cycle(time.time())
    # After the work, so that a cycle that keeps failing counts as dead.
    health.beat("live", time.time())


@routine(drills.ROUTINE, every_s=2, queue="live", alone=False)
def drill() -> None:
    run_drills(time.time())


@routine("monitoring.announce", every_s=60, queue="live", alone=False)
def announce_alarms() -> None:
    push.push(
        {
            push.WHOLE_SITE: {"type": "alarms", "strip": strip(timezone.now())},
            push.SOME_AREAS: {"type": "alarms", "at_s": time.time()},
        }
    )


@routine("monitoring.sweep", every_s=2)
def run_sweep() -> None:
    sweep(time.time())


@routine("monitoring.sample_disks", every_s=disk_space.SAMPLE_EVERY_S)
def sample_disks() -> None:
    disk_space.sample(time.time())


@routine("monitoring.discard_new_readings", every_s=disk_space.DISCARD_EVERY_S)
def discard_new_readings() -> None:
    disk_space.discard_new_readings(time.time())


@routine("monitoring.beat_streams", every_s=3, queue="streams")
def beat_streams() -> None:
    health.beat("streams", time.time())


@routine("monitoring.diagnose", every_s=2)
def diagnose() -> None:
    warning = set(SectionState.objects.filter(warns=True).values_list("pk", flat=True))
    diagnosed = diagnosing.refresh_causes(budget_s=0.3, warning=warning)
    issuing.refresh_cards(diagnosed, budget_s=0.2, warning=warning)


@routine("monitoring.retrain", every_s=3)
def retrain() -> None:
    for section_id, reason in schedule.training_due():
        schedule.start_training(section_id, reason)
