import re
import sys
import time
from collections import Counter

import numpy as np


def note(message):
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr, flush=True)


def note_log(text):
    """The site's log, with each kind of line once, less the refused connections that every outage brings."""
    lines = (re.sub(r"^[-\d :,.]+(UTC \[\d+\] )?", "", line) for line in text.splitlines() if line[:1].strip())
    lines = (line for line in lines if "Connection refused" not in line)
    for line, count in Counter(lines).items():
        print(f"{count:6} × {line[:200]}", file=sys.stderr)


def percentiles(delays_ms):
    """Median, p95, p99 and worst."""
    return " / ".join(f"{ms:,.0f}" for ms in np.percentile(delays_ms, [50, 95, 99, 100], method="higher"))


def print_table(rows):
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)
