"""What a site's whole process tree uses, by part."""

import contextlib
import json
from collections import Counter

import psutil


def _processes(site):
    yield "launcher", psutil.Process(site.process.pid)
    for part, entry in json.loads((site.data_dir / "processes.json").read_text()).items():
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(entry["pid"])
            yield from ((part, member) for member in (process, *process.children(recursive=True)))


def _summed(site, measure):
    totals = Counter()
    for part, process in _processes(site):
        with contextlib.suppress(psutil.NoSuchProcess):
            totals[part] += measure(process)
    return totals


def memory_mb(site):
    """Proportional set sizes, so that a page which processes share counts once."""
    return _summed(site, lambda process: process.memory_full_info().pss / 1e6)


def processor_s(site):
    return _summed(site, lambda process: sum(process.cpu_times()[:4]))
