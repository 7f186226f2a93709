"""Reference data lives beside the project. Tests that read it are skipped without it."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the reference data in ../shared/data is absent")
