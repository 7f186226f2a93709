import numpy as np
import pytest

from apps.flow.engine import energy, plain_data
from apps.flow.engine.projection import Changes, look_ahead
from apps.flow.engine.speed_advice import load_limit
from apps.plant.engine import mechanics
from apps.plant.engine.description import ConveyorSpec
from apps.plant.engine.levels import levels
from tests.flow.days import against_hindsight
from tests.flow.plants import CURVE, conveyor
from tests.flow.routes import network_of, route_file, sensor
from tests.flow.test_route_alarms import projection, since


def pair(*sensors, first_m=1000, **more):
    belts = [conveyor("A", first_m), conveyor("B", 2000, min_speed_mps=1.5, **more)]
    return network_of(route_file(belts, [("A", "B")], sensors=[sensor("feed", "feed", "A"), *sensors]))


def advice(network, **values):
    return plain_data.advice(projection(network, **values), "B")


@pytest.mark.parametrize("lift_m", [0, 30, -200])
def test_power_follows_din_22101(lift_m):
    # 1.2 × 0.02 × 500 m × g × (30 + (108 + 50) × cos δ) + lift × g × 50, at 5 m/s.
    spec = ConveyorSpec(**conveyor("A", 500, lift_m=lift_m, idler_mass_kg_m=30))
    level = (1 - (lift_m / 500) ** 2) ** 0.5
    force_n = 117.72 * (30 + 158 * level) + lift_m * 490.5
    expected_kw = force_n * 5 / 1000 * (1 / 0.9 if force_n > 0 else 0.9)
    assert energy.power_kw(spec, np.array([5.0, 0]), np.full(2, 50.0), 0.02) == pytest.approx([expected_kw, 0])


def test_half_the_flow_needs_about_half_the_speed_and_saves_what_the_empty_belt_takes():
    found = advice(pair(), feed=1500)
    assert (found["speed_mps"], found["limited_by"], found["measured"]) == (2.6, "flow", False)
    empty_n = 1.05 * 0.02 * 2000 * 9.81 * (27 * 1.2 + 108)
    assert found["saving_kw"] == pytest.approx(empty_n * (5 - 2.6) / 900, abs=0.2)
    assert advice(pair(), feed=0)["limited_by"] == "lowest_speed"


def test_the_belt_starts_up_its_ramp_in_time_for_a_surge():
    speeds = [advice(pair(), feed=since(began_s, 900, 2900))["speed_mps"] for began_s in (100, 170, 195)]
    assert speeds == pytest.approx([1.55, 3.55, 4.8], abs=0.15)


def test_there_is_no_advice_where_what_is_coming_is_unknown_or_the_belt_stands():
    assert advice(pair(), feed=np.nan) is None
    assert advice(pair(), feed=0, B_speed=0) is None


def test_with_little_warning_it_keeps_room_for_the_recent_peak():
    found = advice(pair(first_m=10), feed=since(300, 2400, 600))
    assert (found["carries_tph"] >= 2400, found["limited_by"]) == (True, "reserve")


def test_a_curve_that_a_full_belt_would_push_out_limits_the_load():
    frame = {"elevation_deg": 5, "trough_deg": 35}
    network = pair(sections=[{"code": "bend", "position_m": 500, **CURVE, "frame": frame, "limit_left_mm": 55}])
    spec = network.conveyors["B"]
    limit, (bend,) = load_limit(spec), spec.sections
    at_limit, full = (
        mechanics.drift(spec, bend, bend.frame, kg_m).deviation_mm for kg_m in (limit.kg_m, spec.full_load_kg_m)
    )
    assert (levels(spec, bend).is_out(at_limit), levels(spec, bend).is_out(full)) == (False, True)
    found = advice(network, feed=200)
    assert (found["limited_by"], found["curve"]) == ("curve", "bend")
    assert 200 / (3.6 * found["speed_mps"]) <= limit.kg_m


def test_a_power_sensor_gives_the_power_and_the_friction_factor():
    network = pair(sensor("kw", "power", "B"))
    true_kw = energy.power_kw(network.conveyors["B"], np.array(5.0), np.array(1500 / 18), 0.03)
    earlier = projection(network, feed=1500, kw=float(true_kw))
    state = earlier.state_at(earlier.now)
    found = plain_data.advice(look_ahead(network, state, earlier.signals.part(slice(-1, None))), "B")
    assert (found["measured"], found["power_kw"]) == (True, pytest.approx(true_kw, abs=0.1))
    assert found["friction_factor"] == pytest.approx(0.03, abs=1e-4)
    assert plain_data.advice(earlier.changed(Changes(feed_tph={"A": 3000})), "B", 199)["speed_mps"] > 4.9


def test_following_the_advice_saves_nearly_what_hindsight_does_and_never_overfills():
    feed_tph = np.repeat(np.random.default_rng(4).choice([0, 900, 1500, 2800], 12), 100).astype(float)
    share, _, fullest = against_hindsight(pair(first_m=500), "B", feed_tph, lead_in_s=150)
    assert share > 0.9
    assert fullest <= 1
