"""Live cameras are read in groups, each by a process of its own that the streams worker starts and holds a lease for.

So measuring uses every core, runs at a lower priority than PLCs, pages and alarms, and a decoder's crash stops no PLC.
"""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable

from django.db.models import QuerySet

from apps.cameras.models import Camera

GROUP_SIZE = 32  # one process has one GIL, which this many cameras near a level just fill
EXIT_WITHIN_S = 2


def watched() -> QuerySet[Camera]:
    return Camera.objects.filter(enabled=True, section__retired_at=None).exclude(address="")


def members() -> dict[int, set[int]]:
    """The cameras of each group. They go by their ids, so that adding or removing one moves no other."""
    found = defaultdict(set)
    for pk in watched().values_list("pk", flat=True):
        found[pk // GROUP_SIZE].add(pk)
    return dict(found)


def run_process(group: int, alive: Callable[[], bool]) -> None:
    """The process ends when its standard input does, and so also if this worker is killed."""
    command = [sys.executable, "-P", "-m", "beltsite", "watch_cameras", str(group)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while alive() and process.poll() is None:
            time.sleep(0.1)
        try:
            process.communicate(timeout=EXIT_WITHIN_S)
        except subprocess.TimeoutExpired:
            process.kill()
