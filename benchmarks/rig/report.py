import sys
import time

import numpy as np


def note(message):
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr, flush=True)


def percentiles(delays_ms):
    """Median, p95, p99 and worst."""
    return " / ".join(f"{ms:,.0f}" for ms in np.percentile(delays_ms, [50, 95, 99, 100], method="higher"))


def print_table(rows):
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)
