import time

from apps.flow import history, live
from apps.jobs.routines import routine


@routine("flow.update", every_s=1)
def update() -> None:
    live.update(int(time.time()))


@routine("flow.forget_old", every_s=3600)
def forget_old() -> None:
    history.forget_old(time.time())
