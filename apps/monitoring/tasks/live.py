import time

from apps.jobs.routines import routine
from apps.monitoring import health

for _queue in health.WORKER_FAULTS:
    routine(f"monitoring.pulse.{_queue}", every_s=2, queue=_queue)(lambda queue=_queue: health.beat(queue, time.time()))
routine("monitoring.cycle", every_s=2, queue="live")(lambda: None)
routine("monitoring.announce", every_s=2, queue="live")(lambda: None)
