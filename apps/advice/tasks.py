import time

from apps.advice import advising, judging, past_maps, splices
from apps.jobs.routines import routine


@routine(advising.ROUTINE, every_s=1)
def advise() -> None:
    advising.renew_advice(budget_s=0.5)


@routine("advice.count_distributions", every_s=5)
def count_distributions() -> None:
    advising.count_finished_hours(budget_s=0.2)


@routine("advice.judge", every_s=5)
def judge() -> None:
    judging.refresh_verdicts(budget_s=1)


@routine("advice.map_past_days", every_s=10)
def map_past_days() -> None:
    past_maps.fill(budget_s=0.5)


@routine("advice.announce_splices", every_s=splices.ANNOUNCE_EVERY_S)
def announce_splices() -> None:
    splices.announce_passes(time.time())
