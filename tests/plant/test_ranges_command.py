import csv
import io
import json

import pytest
from django.core.management import call_command

from tests.plants import curve_plant


def ranges(tmp_path, **section):
    path, out, err = tmp_path / "plant.json", io.StringIO(), io.StringIO()
    path.write_text(json.dumps(curve_plant(**section)))
    call_command("ranges", str(path), stdout=out, stderr=err)
    rows = csv.DictReader(io.StringIO(out.getvalue()))
    return {(row["trough_deg"], row["elevation_deg"]): row for row in rows}, err.getvalue()


def numbers(row):
    return [float(row[name]) for name in ("empty_mm", "loaded_mm", "range_mm")]


def test_every_setting_has_a_row_and_the_sections_own_table_wins(tmp_path):
    rows, _ = ranges(tmp_path)
    assert len(rows) == 24
    assert numbers(rows["35", "3"]) == pytest.approx([6.5, -32.1, 38], abs=0.06)
    assert numbers(rows["45", "3"]) == pytest.approx([5.1, -29.5, 30.5 - 5.1], abs=0.1)
    assert [rows[trough, "3"]["range_from"] for trough in ("35", "45")] == ["table", "model"]


def test_a_left_hand_curve_mirrors_the_drifts_and_not_the_range(tmp_path):
    rows, _ = ranges(tmp_path, turns="left", ranges=[])
    assert numbers(rows["35", "3"]) == pytest.approx([-6.5, 32.1, 32.4], abs=0.06)


def test_a_drift_without_a_root_is_blank_and_explained(tmp_path):
    rows, messages = ranges(tmp_path, tension_kn=120, ranges=[])
    assert (rows["35", "1"]["empty_mm"], rows["35", "1"]["range_mm"]) == ("", "")
    assert float(rows["35", "1"]["loaded_mm"]) > 100
    assert "TB-curve at 1°, trough 35°: no balance when empty: the tension pulls the belt off the inside" in messages
    assert "the right edge is past its roll's tip when loaded" in messages


def test_a_straight_section_has_no_rows(tmp_path):
    rows, messages = ranges(tmp_path, turns="straight", radius_m=None)
    assert not rows
    assert "no curved section" in messages
