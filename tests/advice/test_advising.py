import numpy as np
import pytest

from apps.advice import advising, judging, ledger
from apps.advice.diagnosing import diagnose_section
from apps.advice.engine.causes import Cause
from apps.advice.live import WarningSection, advise_sections
from apps.advice.models import SectionAdvice, SectionCause, Verdict
from apps.common.times import at
from apps.monitoring.models import SectionState
from apps.monitoring.tasks import diagnose
from apps.plant.current import current_plant
from apps.plant.engine.levels import levels
from apps.plant.models import FrameSetting
from tests import plants
from tests.advice.histories import adjust, ago, store
from tests.advice.test_frame_advice import codes
from tests.advice.traces import loaded, splice


def advice(now_mm=50):
    SectionAdvice.objects.all().delete()
    renewed = advise_sections(
        current_plant(),
        [WarningSection("TB-curve", levels(*current_plant().plant.section_by_code["TB-curve"]), ago(0), now_mm, True)],
        ago(0),
    )
    return renewed["TB-curve"]


def cause():
    return diagnose_section(current_plant(), "TB-curve")[0].cause


def verdicts(api_as):
    judging.refresh_verdicts(10)
    return api_as("viewer").get("/api/v1/sections/TB-curve/verdicts/").json()["results"]


def test_a_splice_withholds_the_angle_until_its_diagnosis_is_old(test_bed):
    store(ago(1500), 1500, lambda t: splice(t, 48), speed_mps=5)
    diagnose()
    assert (advice().frame, codes(advice())[0]) == (None, "remedy.piece")
    SectionCause.objects.update(read_to_s=ago(4000))
    assert advice().frame.elevation_deg == 4


@pytest.mark.parametrize("diagnosed", [Cause.SPLICE, Cause.TRANSIENT])
def test_no_diagnosis_withholds_an_angle_that_steady_running_needs(test_bed, diagnosed):
    store(ago(1500), 1500, lambda t: -62 + splice(t, 50), speed_mps=5)
    diagnose()
    SectionCause.objects.update(cause=diagnosed)
    assert advice(-62).frame.elevation_deg == 2


def test_a_brief_swing_does_not_change_the_advised_setting_but_a_lasting_one_does(test_bed):
    def renewed(now_s):
        return advising.answers(current_plant(), {"TB-curve": None}, now_s)["TB-curve"].frame.elevation_deg

    # In mid-minute. A swing that fills half of a minute which has only just begun does count as lasting.
    start_s = ago(1760) // 60 * 60 + 30
    store(start_s, 1500, 44, speed_mps=5, feed_tph=0)
    assert renewed(start_s + 1500) == 4
    store(start_s + 1500, 10, 68, speed_mps=5, feed_tph=0)
    assert renewed(start_s + 1510) == 4
    store(start_s + 1510, 120, 68, speed_mps=5, feed_tph=0)
    assert renewed(start_s + 1630) == 5


def test_a_section_that_warns_is_diagnosed_again_sooner(test_bed):
    start_s = ago(2000)
    store(start_s, 1800, lambda t: splice(t, 50))
    diagnose()
    store(start_s + 1800, 200, lambda t: 45 + splice(t + 1800, 50))
    diagnose()
    assert SectionCause.objects.get().cause == Cause.SPLICE
    SectionState.objects.update_or_create(section_id=test_bed.section_ids["TB-curve"], defaults={"warns": True})
    diagnose()
    assert SectionCause.objects.get().cause == Cause.STEP
    assert codes(advice())[0] == "advice.raise"


def test_a_splice_is_remembered_across_a_long_stop(test_bed):
    store(ago(20_000), 1500, lambda t: splice(t, 50), speed_mps=5)
    store(ago(18_500), 18_500, 0, speed_mps=0, step_s=5)
    assert cause() is Cause.SPLICE


def test_the_load_is_taken_where_the_section_is(db):
    plants.load(plants.curve_plant(turns="straight", radius_m=None, ranges=[]))
    store(ago(3000), 3000, lambda t: 52 * loaded(t - 80), speed_mps=5, feed_tph=lambda t: 2800 * loaded(t))
    assert cause() is Cause.LOADING


def test_build_up_is_read_from_the_hourly_history(test_bed):
    store(ago(7 * 86_400), 7 * 86_400 - 1500, lambda t: 45 * t / (7 * 86_400), speed_mps=5, feed_tph=900, step_s=600)
    store(ago(1500), 1500, 45, speed_mps=5)
    diagnose()
    assert (advice().frame.elevation_deg, codes(advice())[-1]) == (4, "advice.cause_build_up")


def test_a_recorded_adjustment_is_not_taken_for_a_step(test_bed):
    store(ago(3000), 3000, lambda t: np.where(t < 1500, 0, -32.4), speed_mps=5, feed_tph=0)
    assert cause() is Cause.STEP
    adjust(ago(1500), 6)
    assert cause() is Cause.STEADY


def test_the_diagnosis_is_served_with_its_evidence(test_bed, api_as):
    get = api_as("viewer").get
    assert get("/api/v1/sections/TB-curve/diagnosis/").json()["cause"] == "unknown"
    store(ago(1500), 1500, lambda t: splice(t, -50), step_s=0.5)
    answer = get("/api/v1/sections/TB-curve/diagnosis/").json()
    assert (answer["cause"], answer["withholds_angle"]) == ("splice", True)
    assert min(answer["patterns"][0]["chart"]["y_mm"]) == pytest.approx(-50, abs=2)


def test_a_verdict_ripens_and_its_shift_refines_the_advice(test_bed, api_as):
    set_s = ago(1500)
    store(set_s - 1500, 1800, lambda t: np.where(t < 1500, 44, 22.4), speed_mps=5, feed_tph=0)
    adjust(set_s, 4)
    assert verdicts(api_as)[0]["verdict"] == "not_enough_data"
    store(set_s + 300, 1200, 22.4, speed_mps=5, feed_tph=0)
    (entry,) = verdicts(api_as)
    assert (entry["verdict"], entry["final"], entry["set_by"]) == ("better", False, "fitter")
    assert entry["shift_mm_per_deg"] == pytest.approx(-21.6)
    store(set_s + 1500, 10, 68, speed_mps=5, feed_tph=0)
    assert advice(68).frame.elevation_deg == 5
    ledger.forget_verdicts(ledger.adjustments(current_plant()))
    assert advice(68).frame.elevation_deg == 6


def test_each_adjustment_is_judged_between_its_neighbours(test_bed, api_as):
    start_s = ago(3600)
    store(start_s, 3600, lambda t: np.where((t >= 1200) & (t < 2400), 55, 44))
    adjust(start_s + 1200, 2)
    adjust(start_s + 2400, 3)
    assert [(entry["verdict"], entry["final"]) for entry in verdicts(api_as)] == [("better", False), ("worse", True)]


def test_a_verdict_is_made_again_only_when_its_adjustment_is_corrected(test_bed, api_as):
    start_s = ago(3000)
    store(start_s, 3000, lambda t: np.where(t < 1500, 44, 33))
    setting = adjust(start_s + 2900, 4)
    verdicts(api_as)
    made_s = Verdict.objects.get().made_s
    assert verdicts(api_as)[0]["verdict"] == "not_enough_data"
    assert Verdict.objects.get().made_s == made_s
    FrameSetting.objects.filter(pk=setting.pk).update(set_at=at(start_s + 1500))
    assert verdicts(api_as)[0]["verdict"] == "better"


@pytest.mark.parametrize("ending", ["diagnosis", "what-if", "verdicts"])
def test_guidance_needs_a_reader_and_a_section_that_exists(test_bed, api_as, ending):
    assert api_as("device").get(f"/api/v1/sections/TB-curve/{ending}/").status_code == 403
    assert api_as("viewer").get(f"/api/v1/sections/none/{ending}/").status_code == 404
