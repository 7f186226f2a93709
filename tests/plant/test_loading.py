import json
from io import StringIO

import pytest
from django.core.management import call_command

from apps.common.engine.errors import InputError
from apps.plant.current import current_plant
from apps.plant.engine.description import PlantSpec, read_plant
from apps.plant.loading import dump_plant
from apps.plant.models import Conveyor, FrameSetting, Section
from tests import plants
from tests.shared_data import DATA, needs_data


def two_belts(*routes):
    plant = plants.joined(plants.curve_plant("A"), plants.curve_plant("B"))
    return plant | {"transfers": [{"from": source, "to": target, "share": share} for source, target, share in routes]}


@needs_data
@pytest.mark.parametrize("name", ["test-bed", "eight-conveyors", "stockyard"])
def test_a_plant_file_comes_back_as_it_was_loaded(db, name):
    path, printed = DATA / "plants" / f"{name}.json", StringIO()
    call_command("load_plant", path)
    call_command("dump_plant", stdout=printed)
    dumped, given = PlantSpec.model_validate_json(printed.getvalue()), read_plant(path)
    assert (dumped.conveyor_by_code, dumped.bins, dumped.transfers, dumped.sensor_by_code) == (
        given.conveyor_by_code,
        given.bins,
        given.transfers,
        given.sensor_by_code,
    )


def test_loading_again_changes_nothing(test_bed):
    plants.load(plants.curve_plant())
    plants.load(dump_plant())
    assert current_plant() is test_bed
    assert (Section.history.count(), FrameSetting.objects.count()) == (1, 1)


def test_a_file_leaves_alone_what_it_does_not_mention_and_adds_a_new_frame_to_the_history(test_bed):
    Section.objects.update(limit_left_mm=50)
    _, section = plants.load(plants.curve_plant(frame={"elevation_deg": 5})).plant.section_by_code["TB-curve"]
    assert (section.limit_left_mm, section.frame.tilt_deg) == (50, 0.5)
    assert [setting.elevation_deg for setting in FrameSetting.objects.all()] == [3, 5]


def test_a_file_that_clashes_with_the_stored_plant_changes_nothing(db):
    plants.load(two_belts(("A", "B", 1)))
    before, clashing = dump_plant(), two_belts(("B", "A", 1))
    clashing["conveyors"][0]["name"], clashing["sensors"][1]["code"] = "Changed", "second-speed"
    with pytest.raises(InputError, match="already has a sensor"):
        plants.load(clashing)
    assert dump_plant() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (plants.curve_plant(radius_m=-1), "conveyors[TB].sections[TB-curve].radius_m: Input should be greater than 0"),
        (plants.curve_plant(conveyor={"belt_width_mm": 1.2}), "belt_width_mm: 1.2 mm cannot be right"),
        (plants.curve_plant(conveyor={"bulk_density_t_m3": 1800}), "bulk_density_t_m3: 1800 t/m³ cannot be right"),
        (plants.curve_plant(tension_kn=45_000), "tension_kn: 45000 kN cannot be right"),
        (plants.curve_plant(radius=300), "sections[TB-curve].radius: unknown key"),
        (plants.curve_plant(tension_kn=None), "a curve needs tension_kn"),
        (plants.curve_plant(position_m=601), "section TB-curve lies beyond the conveyor's 600 m"),
        (plants.curve_plant(friction=float("nan")), "friction: Input should be a finite number"),
        (plants.joined(plants.curve_plant(), plants.curve_plant()), "more than one conveyor TB"),
        (two_belts(("A", "B", 0.5)), "the shares of the transfers from A add up to 0.5, not 1"),
        (two_belts(("A", "C", 1)), "this file lists no conveyor or bin C"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "plant.json"
    path.write_text(json.dumps(content))
    with pytest.raises(InputError) as refusal:
        read_plant(path)
    assert str(refusal.value).startswith(str(path))
    assert cause in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_reads_the_same(tmp_path, encoding):
    path = tmp_path / "plant.json"
    path.write_text(json.dumps(plants.curve_plant(turns=" Right", name="Süd"), ensure_ascii=False), encoding)
    assert read_plant(path) == PlantSpec.model_validate(plants.curve_plant(name="Süd"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"elevation_deg": 9}, "no elevation of 9°"),
        ({"elevation_deg": 3}, "already at"),
        ({"elevation_deg": 4, "set_at": "2999-01-01T00:00:00Z"}, "between the previous one and now"),
        ({"elevation_deg": "NaN"}, "number"),
    ],
)
def test_an_adjustment_that_cannot_have_been_made_is_refused(test_bed, api_as, body, cause):
    answer = api_as("supervisor").post("/api/v1/sections/TB-curve/adjustments/", body)
    assert (answer.status_code, cause in answer.text, FrameSetting.objects.count()) == (400, True, 1)


def inline(name, *rows):
    fields = {f"{name}-{index}-{key}": value for index, row in enumerate(rows) for key, value in row.items()}
    return {f"{name}-TOTAL_FORMS": len(rows), f"{name}-INITIAL_FORMS": 0, **fields}


def test_a_section_added_in_the_admin_gets_a_sensor_and_shows_its_ranges(test_bed, client_as):
    curve = plants.curve_plant()["conveyors"][0]["sections"][0]
    fields = {name: value for name, value in curve.items() if name not in ("frame", "ranges")}
    fields |= {"code": "TB-2", "conveyor": test_bed.conveyor_ids["TB"], "elevations_deg": "3,4", "troughs_deg": "35"}
    fields |= {"idler_spacing_m": 3, "friction": 0.25, "horizon_s": 30, "_continue": 1}
    fields |= inline("frame_settings", {**curve["frame"], "set_at_0": "2025-01-01", "set_at_1": "06:00"})
    fields |= inline("sensors") | inline("ranges")
    admin = client_as("admin")
    assert "lies beyond" in admin.post("/admin/plant/section/add/", fields | {"position_m": 700}).text
    assert "A curve needs a radius" in admin.post("/admin/plant/section/add/", fields | {"radius_m": ""}).text
    assert "-32.1 mm" in admin.post("/admin/plant/section/add/", fields, follow=True).text
    assert current_plant().plant.sensor("deviation", "TB-2").code == "TB-2-deviation"
    assert current_plant().frame_settings["TB-2"].set_by == "admin"
    assert current_plant().plant.section_by_code["TB-2"][1].idler_spacing_m == 3


def test_the_admin_refuses_shares_that_lose_material(db, client_as):
    stored = plants.load(two_belts(("A", "B", 1)))
    fields = {name: value for name, value in Conveyor.objects.filter(code="B").values().get().items() if value}
    fields |= inline("sections") | inline("sensors")
    fields |= inline("transfers_out", {"target": stored.conveyor_ids["A"], "share": 0.5})
    assert "add up to 0.5" in client_as("admin").post(f"/admin/plant/conveyor/{fields['id']}/change/", fields).text


def test_the_first_adjustment_may_date_from_before_the_plant_was_entered(test_bed, api_as):
    body = {"elevation_deg": 4, "set_at": "2024-05-01T06:00:00Z"}
    assert api_as("supervisor").post("/api/v1/sections/TB-curve/adjustments/", body).status_code == 201
    assert [setting.elevation_deg for setting in FrameSetting.objects.all()] == [3, 4]


def test_a_reference_in_another_letter_case_finds_its_code():
    typed = two_belts(("a", "b", 1))
    typed["sensors"][0]["section"], typed["sensors"][1]["conveyor"] = "A-CURVE", "a"
    assert PlantSpec.model_validate(typed) == PlantSpec.model_validate(two_belts(("A", "B", 1)))
