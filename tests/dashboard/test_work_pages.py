import numpy as np
from playwright.sync_api import expect

from apps.advice import diagnosing, issuing
from apps.advice.models import Splice, Work
from apps.plant.current import current_plant
from apps.readings.store import store_readings
from tests import plants
from tests.advice.histories import ago
from tests.advice.straights import straight_plant

SECONDS = np.arange(400.0)


def test_a_fitter_takes_cards_from_the_work_list_and_registers_a_splice(pages, transactional_db):
    plants.load(straight_plant({}, {"position_m": 10, "strand": "return"}))
    noise = np.random.default_rng(0).normal(0, 0.7, len(SECONDS))
    for code, values in {
        "TB-speed": 5,
        "S0-deviation": 90 * (SECONDS % 42 < 2) + noise,
        "S1-deviation": noise - 55,
    }.items():
        store_readings(current_plant().sensor_ids[code], ago(400) + SECONDS, values + 0 * SECONDS, live=False)
    issuing.refresh_cards(diagnosing.refresh_causes(60), 60)

    page = pages.open("/work/")
    page.locator("#jobs tr", has_text="Skew idlers").get_by_role("link", name="Job card").click()
    page.wait_for_load_state()  # its buttons do nothing until its script has run
    expect(page.locator("#remedy")).to_contain_text("Move the left end of each 5 mm toward the tail.")
    expect(page.locator(".lock-out")).to_be_visible()
    page.get_by_role("button", name="I did something else").click()
    page.get_by_label("What was done").select_option("skew")
    page.get_by_label("End that was moved").select_option("left")
    page.get_by_label("Which way").select_option("tail")
    page.get_by_label("Move at each set").fill("8")
    page.locator("#work-record").get_by_role("button", name="Record").click()
    expect(page.locator("#outcome")).to_contain_text("Left end 8 mm toward the tail.")
    assert Work.objects.get().figures["idlers_m"] == [11.2, 12.4, 13.6]

    page = pages.open("/conveyors/TB/belt/")
    page.get_by_role("button", name="Register").click()
    page.get_by_label("Its number on the belt").fill("<7>")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#pieces strong")).to_have_text("<7>")
    assert Splice.objects.get().history.get().history_user.username == "admin"

    issuing.refresh_cards(diagnosing.refresh_causes(60), 60)
    page = pages.open("/sections/S0/job/")
    expect(page.locator("#remedy")).to_contain_text("Inspect splice <7>")
    expect(page.locator("#arrival")).not_to_be_empty()
    page.get_by_role("button", name="Mark as done").click()
    page.locator("#done").get_by_role("button", name="Record").click()
    expect(page.locator("#outcome")).to_contain_text("Inspected")

    page = pages.open("/sections/S0/adjustments/")
    page.get_by_role("button", name="Withdraw").click()
    page.locator("#withdrawal").get_by_label("Reason").fill("Wrong belt")
    page.locator("#withdrawal").get_by_role("button", name="Withdraw").click()
    expect(page.locator("#withdrawn")).to_contain_text("Wrong belt")
