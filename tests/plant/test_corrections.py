import pytest

from apps.advice import judging, ledger
from apps.advice.models import Verdict
from apps.common.times import at
from apps.plant.current import current_plant
from apps.plant.models import FrameCorrection, FrameSetting, Section
from apps.reports import reporting
from tests import plants
from tests.admin_forms import submit
from tests.advice.histories import adjust, store
from tests.reports.test_reporting import START_S


@pytest.fixture
def correct(test_bed, api_as):
    api = api_as("supervisor")
    return lambda setting, **body: api.post(
        f"/api/v1/sections/TB-curve/adjustments/{setting.pk}/correct/", {"reason": "Typed wrongly", **body}
    )


def beyond_warning_s():
    return reporting.report(at(START_S), at(START_S + 3600)).sections[0].beyond_warning_s


def test_back_dating_and_correcting_recount_the_time_that_they_touch(correct):
    store(START_S, 3600, 44)  # beyond the 38 mm that 3° corrects, and within the 48 mm of 4° and more
    assert beyond_warning_s() == 3600
    setting = adjust(START_S + 1000, 6)
    assert beyond_warning_s() == 1000
    assert correct(setting, set_at=at(START_S + 2000).isoformat()).status_code == 200
    assert beyond_warning_s() == 2000
    judging.refresh_verdicts(budget_s=60)
    assert Verdict.objects.exists()
    answer = correct(setting, elevation_deg=3).json()
    assert (beyond_warning_s(), ledger.adjustments(current_plant()), Verdict.objects.count()) == (3600, [], 0)
    assert [(row["was_elevation_deg"], row["was_set_by"] == "fitter") for row in answer["corrections"]] == [
        (6, True),
        (6, False),
    ]


def test_a_correction_must_be_possible_and_keep_the_order_of_adjustments(correct, api_as):
    first, second = adjust(START_S, 4), adjust(START_S + 600, 5)
    for setting, body in (
        (first, {"elevation_deg": 4}),
        (first, {"elevation_deg": 4.2}),
        (first, {"elevation_deg": 5, "reason": ""}),
        (first, {"set_at": at(START_S + 700).isoformat()}),
        (second, {"set_at": at(START_S - 1).isoformat()}),
        (second, {"set_at": "2999-01-01T00:00Z"}),
    ):
        assert correct(setting, **body).status_code == 400, body
    url = f"/api/v1/sections/TB-curve/adjustments/{first.pk}/correct/"
    assert api_as("viewer").post(url, {"elevation_deg": 5, "reason": "x"}).status_code == 403
    assert not FrameCorrection.objects.exists()


def test_an_edit_in_the_admin_site_is_a_correction_by_who_made_it(test_bed, client_as):
    setting, admin = adjust(START_S, 6), client_as("admin")
    assert submit(admin, Section.objects.get(), **{"frame_settings-1-note": "Checked"}).status_code == 302
    assert FrameSetting.objects.get(pk=setting.pk).set_by == "fitter"
    submit(admin, Section.objects.get(), **{"frame_settings-1-elevation_deg": 4})
    correction = FrameCorrection.objects.get()
    assert (correction.by, correction.was_set_by, correction.setting.set_by) == ("admin", "fitter", "admin")
    assert 'id="corrections"' in admin.get("/sections/TB-curve/adjustments/").text


def test_history_is_judged_by_the_limits_at_commissioning_whatever_they_become(test_bed):
    plants.load(plants.curve_plant(limit_left_mm=40))
    store(START_S, 3600, -44)
    first = reporting.report(at(START_S + 10), at(START_S + 3000)).sections
    assert (first[0].beyond_limit_s, first[0].worst_share) == (2990, 1.1)
    plants.load(plants.curve_plant(limit_left_mm=80))
    assert reporting.report(at(START_S + 10), at(START_S + 3000)).sections == first
