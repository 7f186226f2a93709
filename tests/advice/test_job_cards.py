"""From a drift to its job card, the work and the verdict, through the live cycle and the API."""

import re

import numpy as np
import pytest

from apps.advice import judging, ledger
from apps.advice.engine import remedies
from apps.advice.engine.work import WorkKind
from apps.advice.models import JobCard, SectionCause, Work
from apps.advice.work import record_work
from apps.common.times import at
from apps.monitoring.tasks import diagnose
from apps.plant.current import current_plant
from apps.plant.models import Section
from tests import plants
from tests.advice.straights import straight_plant

NOISE = np.random.default_rng(0).normal(0, 0.7, 10_000)


@pytest.fixture
def test_bed(db):
    return plants.load(straight_plant({}, {"position_m": 80}, {"position_m": 10, "strand": "return"}))


def run(room, seconds, feed_tph=0, **sizes_mm):
    """Let the belt run, and then every routine that advice depends on."""
    start = int(room.now_s) % 5000
    values = {
        f"{code}_deviation": lambda t, mm=mm: (mm(t) if callable(mm) else mm) + NOISE[start + t]
        for code, mm in sizes_mm.items()
    }
    room.run(seconds - 4, every_s=seconds, TB_speed=5, TB_feed=feed_tph, **values)
    judging.refresh_verdicts(60)
    for _ in sizes_mm:
        diagnose()
    room.run(4, every_s=4, TB_speed=5, TB_feed=feed_tph, **values)


def work(room, code="S0"):
    return room.api.get(f"/api/v1/sections/{code}/work/").json()["results"]


def test_a_skew_goes_from_its_card_to_its_verdict_and_sizes_the_next(room, api_as):
    fitter = api_as("fitter")
    run(room, 300, S0=70, S1=62, S2=0)
    remedy, follower = room.status("S0")["remedy"], room.status("S1")
    assert [remedy[name] for name in ("code", "side", "toward", "move_mm")] == ["skew_idlers", "right", "head", 5]
    assert (follower["remedy"], "S0" in follower["advice_text"], room.status("S0")["advice"]) == (None, True, None)
    run(room, 40, S0=70, S1=62, S2=0)
    events = room.api.get("/api/v1/events/").json()["results"]
    assert remedy in [event["data"]["alarm"]["remedy"] for event in events]

    done = f"/api/v1/job-cards/{remedy['job_card']}/done/"
    assert api_as("viewer").post(done).status_code == 403
    assert [fitter.post(done).status_code for _ in range(2)] == [200, 400]
    run(room, 60, S0=58, S1=52, S2=0)
    assert (room.status("S0")["remedy"], JobCard.objects.filter(closed_at=None).count()) == (None, 0)
    run(room, 200, S0=58, S1=52, S2=0)
    assert [(row["verdict"], row["done_by"][:6], round(row["shift_mm"])) for row in work(room)] == [
        ("better", "fitter", -12)
    ]
    assert room.status("S0")["remedy"]["move_mm"] == pytest.approx(58 / 12 * 5, abs=2)

    # Work that was recorded by mistake no longer counts, and stays on record.
    withdraw = f"/api/v1/sections/S0/work/{work(room)[0]['id']}/withdraw/"
    assert [fitter.post(withdraw, {"reason": "wrong belt"}).status_code for _ in range(2)] == [204, 400]
    run(room, 10, S0=58, S1=52, S2=0)
    assert (work(room), Work.objects.get().withdrawn_by[:6], room.status("S0")["remedy"]["move_mm"]) == (
        [],
        "fitter",
        5,
    )


def test_other_work_is_judged_too_and_a_worse_skew_is_undone(room):
    run(room, 300, S2=-55)
    card = room.status("S2")["remedy"]["job_card"]
    wrong_way = {"kind": "skew", "job_card": card, "idlers_m": [11, 13], "side": "left", "toward": "head", "move_mm": 8}
    assert room.api.post("/api/v1/sections/S2/work/", wrong_way, format="json").status_code == 201
    run(room, 240, S2=-70)
    remedy = room.status("S2")["remedy"]
    assert [remedy[name] for name in ("undo", "idlers_m", "side", "toward", "move_mm")] == [
        True,
        [11, 13],
        "left",
        "tail",
        8,
    ]
    room.api.post("/api/v1/sections/S2/work/", {"kind": "roll", "note": "seized"}, format="json")
    run(room, 240, S2=-5)
    assert [(row["kind"], row["verdict"]) for row in work(room, "S2")] == [("roll", "better"), ("skew", "worse")]
    assert not JobCard.objects.filter(closed_at=None).exists()
    period = {"start": at(room.now_s - 3600).isoformat(), "end": at(room.now_s).isoformat()}
    report = room.api.get("/api/v1/report/", period).json()
    assert ([row["kind"] for row in report["work"]], report["adjustments"]) == (["skew", "roll"], [])


@pytest.mark.parametrize(
    "body",
    [
        {"kind": "skew", "side": "left"},
        {"kind": "skew", "side": "left", "toward": "head", "move_mm": 5, "idlers_m": [101]},
        {"kind": "skew", "side": "left", "toward": "head", "move_mm": "nan", "idlers_m": [1]},
        {"kind": "skew", "side": "left", "toward": "head", "move_mm": 5, "idlers_m": ["nan"]},
        {"kind": "other"},
        {"kind": "clean", "done_at": "2999-01-01T00:00:00Z"},
        {"kind": "paint"},
    ],
)
def test_work_that_cannot_be_judged_is_refused(room, body):
    assert (room.api.post("/api/v1/sections/S0/work/", body, format="json").status_code, work(room)) == (400, [])


def test_the_work_list_ranks_by_time_beyond_the_limit_through_a_rename_and_a_stop(room, client_as):
    run(room, 300, S0=52, S1=0, S2=-75)
    section = Section.objects.get(code="S2")
    section.code = "Under"
    section.save()
    room.run(60, every_s=60, TB_speed=0)
    diagnose()
    jobs = room.api.get("/api/v1/work-list/").json()["results"]
    assert [(job["sections"], job["beyond_limit_s"] > 0) for job in jobs] == [(["Under"], True), (["S0"], False)]
    assert (JobCard.objects.count(), room.status("Under")["remedy"]) == (2, None)
    rows = b"".join(client_as("viewer").get("/work/list.csv").streaming_content).decode().splitlines()
    assert [row.split(",")[3:5] for row in rows[1:]] == [["Under", "skew_idlers"], ["S0", "skew_idlers"]]


def test_a_skew_is_not_given_once_the_belt_is_out_on_the_other_side(room):
    run(room, 300, S0=55)
    room.run(8, TB_speed=5, S0_deviation=lambda t: -70 + t / 10)
    assert (room.status("S0")["state"], room.status("S0")["remedy"]) == ("critical", None)


def test_a_kick_is_named_by_its_splice_and_timed_to_the_repair_station(room):
    start_s = room.now_s + 1

    def kicks(_):
        kicks.second += 1
        return 100.0 * (kicks.second % 42 in (10, 11))

    kicks.second = -1
    run(room, 200, S0=kicks)
    room.run(100, every_s=5, TB_speed=5, S0_deviation=kicks)
    (piece,) = room.api.get("/api/v1/conveyors/TB/belt-map/").json()["pieces"]
    assert (piece["splice"], round(piece["size_mm"], -1), room.status("S0")["remedy"]["code"]) == (
        None,
        100,
        "inspect_belt",
    )
    splice = {"label": "7", "belt_position_m": piece["belt_position_m"]}
    assert [room.api.post("/api/v1/conveyors/TB/splices/", splice).status_code for _ in range(2)] == [201, 400]
    run(room, 40, S0=kicks)
    remedy = room.status("S0")["remedy"]
    arrival = room.api.get(f"/api/v1/job-cards/{remedy['job_card']}/repair-station/").json()
    # It passes the section 10.5 s into each revolution, and the station at the tail lies 10 s before that.
    assert (remedy["splice"], arrival["in_s"]) == ("7", pytest.approx((start_s + 0.5 - room.now_s) % 42, abs=1.5))


def test_sections_on_one_curve_get_one_setting_and_one_card(room):
    document = plants.curve_plant("OL", curve_start_m=300, curve_end_m=420)
    sections = document["conveyors"][0]["sections"]
    sections.append(sections[0] | {"code": "OL-entry", "position_m": 310})
    document["sensors"].append({"code": "entry-deviation", "kind": "deviation", "section": "OL-entry"})
    plants.load(document)
    for seconds in (300, 20):
        run(room, seconds, OL=72, entry=44)
    both = [room.status(code) for code in ("OL-entry", "OL-curve")]
    assert [status["advice"]["elevation_deg"] for status in both] == [6, 6]
    assert [both[0]["remedy"][name] for name in ("code", "frames", "side", "shim_mm")] == [
        "set_frame",
        101,
        "right",
        75,
    ]
    card = JobCard.objects.get(closed_at=None)
    assert (card.section.code, card.also_for.get().code) == ("OL-entry", "OL-curve")
    assert room.api.post(f"/api/v1/job-cards/{card.pk}/done/").json()["ending"] == "done"
    assert [section.frame.elevation_deg for section in current_plant().plant.conveyor_by_code["OL"].sections] == [6, 6]


def test_routines_read_and_plan_only_what_has_changed(room, monkeypatch, django_assert_max_num_queries):
    for days in range(1, 6):
        record_work(Section.objects.get(code="S1"), WorkKind.CLEAN, {}, by="", done_at=at(room.now_s - days * 3e6))
    run(room, 300, S0=70, S1=62, S2=0)
    diagnose()
    plans, real_plan = [], remedies.plan
    monkeypatch.setattr(remedies, "plan", lambda *inputs: plans.append(inputs) or real_plan(*inputs))
    with django_assert_max_num_queries(14) as idle:
        diagnose()
        judging.refresh_verdicts(60)
    history_or_write = re.compile(r'"advice_work"\."|verdict|^(INSERT|UPDATE|DELETE)')
    assert [query["sql"] for query in idle if history_or_write.search(query["sql"])] == []
    assert (plans, JobCard.objects.filter(closed_at=None).count()) == ([], 1)

    # Work that is dated before the last diagnosis counts too, and the other sections' ledgers are not read for it.
    ledgers = ledger.of_site(current_plant()).sections
    record_work(Section.objects.get(code="S2"), WorkKind.CLEAN, {}, by="", done_at=at(room.now_s - 5))
    diagnose()
    assert (len(plans), ledger.of_site(current_plant()).sections["S1"] is ledgers["S1"]) == (1, True)
    assert SectionCause.objects.get(section__code="S2").cause == "unknown"
