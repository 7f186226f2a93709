"""Run one with `python -m benchmarks.NAME`."""

from pathlib import Path

import beltsite  # noqa: F401  (holds the numeric libraries to one thread, as in production)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
