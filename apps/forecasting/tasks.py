import time

from apps.forecasting import record
from apps.jobs.routines import routine


@routine("forecasting.sum_up", every_s=60)
def sum_up() -> None:
    record.sum_up(time.time())
