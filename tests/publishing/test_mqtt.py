import json
import time
from datetime import UTC, datetime

import pytest

from apps.jobs import running as jobs
from apps.monitoring.models import Heartbeat
from apps.plant.models import Section
from apps.plc.engine import sparkplug_payloads as sparkplug
from apps.plc.engine.broker import BrokerLink, Packet
from apps.plc.engine.client import Endpoint
from apps.publishing.engine import mqtt_outputs, results
from apps.publishing.engine.results import SITE_TAGS, Values
from apps.publishing.models import MqttPublisher
from tests.admin_forms import submit
from tests.plc.servers import HOST, LOGIN
from tests.publishing.scada import publishing
from tests.running_site import eventually


class Subscriber:
    def __init__(self, broker):
        self.link, self.heard = BrokerLink(Endpoint("mqtt", HOST, broker.port, **LOGIN)), []
        self.link.connect()
        self.link.subscribe(["#"])
        while self.link.is_subscribing:
            self.heard += self.link.gather(0.01)

    def all(self, topic):
        self.heard += self.link.gather(0.02)
        return [packet.payload for packet in self.heard if packet.topic == topic]

    def tag(self, folder, name):
        return (messages := self.all(f"beltsite/{folder}")) and json.loads(messages[-1])[name]

    def payloads(self, kind):
        return [sparkplug.decode(content) for content in self.all(f"spBv1.0/Beltsite/{kind}/Results")]


def admins_test(admin, row):
    test = submit(admin, row, client_key="", _test="1")
    jobs.work("streams")
    return admin.get(test.url).text


@pytest.mark.django_db(transaction=True)
def test_json_over_tls_follows_the_plant_and_leaves_no_good_value_behind(room, broker, client_as):
    certificate, key = broker.client_pair
    secure = {"trusted_certificate": broker.pair.certificate, "client_certificate": certificate, "client_key": key}
    row = MqttPublisher.objects.create(name="SCADA", host=HOST, port=broker.tls_port, **secure, **LOGIN)
    scada, good, bad = Subscriber(broker), {"value": 3.5, "quality": "good"}, {"value": None, "quality": "bad"}
    room.run(2, 3.5)
    with publishing(row):
        eventually(lambda: scada.tag("sections/TB-curve", "deviation_mm") == good)
        assert scada.tag("conveyors/TB", "outflow_tph") == bad
        assert "read the heartbeat" in admins_test(client_as("admin"), row)
        Section.objects.update(code="Bend")
        eventually(lambda: scada.tag("sections/Bend", "deviation_mm") == good)
        assert scada.tag("sections/TB-curve", "deviation_mm") == bad
        broker.stop()
        eventually(lambda: row.fault(time.time()))
        broker.start()
        scada = Subscriber(broker)
        eventually(lambda: scada.tag("sections/Bend", "deviation_mm") == good)
    eventually(lambda: scada.all("beltsite/status")[-1] == b"offline")
    assert scada.tag("sections/Bend", "deviation_mm") == bad
    late = Subscriber(broker)
    eventually(lambda: late.all("beltsite/status"))
    assert [packet[:2] for packet in late.heard] == [("beltsite/status", b"offline")]


@pytest.mark.django_db(transaction=True)
def test_sparkplug_is_born_numbers_its_messages_obeys_a_rebirth_and_dies(room, broker, client_as, monkeypatch):
    monkeypatch.setattr(mqtt_outputs, "REBIRTH_EVERY_S", 0)
    fields = {"host": HOST, "port": broker.port, "security": "none", "format": "sparkplug", **LOGIN}
    row, host = MqttPublisher.objects.create(name="Ignition", **fields), Subscriber(broker)
    room.run(2, -3.5)
    with publishing(row):
        (birth,) = eventually(lambda: host.payloads("NBIRTH"))
        metrics = {metric.name: metric for metric in birth.metrics}
        assert (birth.seq, sparkplug.birth_number(birth), metrics[sparkplug.REBIRTH].boolean_value) == (0, 0, False)
        assert metrics["sections/TB-curve/deviation_mm"].double_value == -3.5
        assert all(metric.timestamp and metric.datatype for metric in birth.metrics)
        Heartbeat.objects.update(beat_s=0)

        def blanked():
            changes = [metric for data in host.payloads("NDATA") for metric in data.metrics]
            return [metric for metric in changes if metric.name == "sections/TB-curve/state"]

        (state,) = eventually(blanked)
        assert (state.is_null, sparkplug.quality_of(state)) == (True, 0)
        assert [data.seq for data in host.payloads("NDATA")] == list(range(1, len(host.payloads("NDATA")) + 1))
        host.link.publish(Packet("spBv1.0/Beltsite/NCMD/Results", b"\xff not a command"))
        assert "bad quality" in admins_test(client_as("admin"), row)
        assert [(own.seq, sparkplug.birth_number(own)) for own in host.payloads("NBIRTH")] == [(0, 0), (0, 0)]
        MqttPublisher.objects.update(language="es")
        eventually(lambda: len(host.payloads("NBIRTH")) == 3)
    eventually(lambda: [sparkplug.birth_number(death) for death in host.payloads("NDEATH")] == [0, 1])
    assert Subscriber(broker).heard == []


def test_the_broker_tells_of_a_publisher_that_is_killed(broker):
    endpoint, scada = Endpoint("mqtt", HOST, broker.port, **LOGIN), Subscriber(broker)
    plain = mqtt_outputs.JsonOutput(endpoint, "one", "beltsite")
    for output in (plain, mqtt_outputs.SparkplugOutput(endpoint, "two", "Beltsite", "Results", 9)):
        output.lay_out({"site": SITE_TAGS}, {"site": Values(time.time(), {"heartbeat": 1})})
        eventually(lambda: scada.all("beltsite/status"))
        output._link.close(send_will=True)
    (death,) = eventually(lambda: scada.payloads("NDEATH"))
    assert (sparkplug.birth_number(death), death.HasField("seq")) == (9, False)
    assert scada.all("beltsite/status") == [b"online", b"offline"]


def test_bins_and_advised_speeds_are_tags_and_an_old_snapshot_gives_none():
    belt = {
        "code": "C1",
        "speed_mps": 4.0,
        "inflow_tph": 900.0,
        "outflow_tph": None,
        "speed_advice": {"speed_mps": 2.5},
    }
    storage = {"code": "B1", "capacity_t": 400, "level_t": 100.0, "inflow_tph": 0.0, "outflow_tph": 50.0}
    network = {"current": True, "time": datetime.now(UTC), "conveyors": [belt], "bins": [storage]}
    found = results.flow_values(network)
    assert found["conveyors/C1"].known == {"speed_mps": 4, "inflow_tph": 900, "advised_speed_mps": 2.5}
    assert found["bins/B1"].known == {"level_t": 100, "level_percent": 25, "inflow_tph": 0, "outflow_tph": 50}
    assert results.flow_values(network | {"current": False}) == {}


@pytest.mark.parametrize("wrong", [{"prefix": "a/#"}, {"prefix": "$SYS"}, {"node": "a/b"}, {"prefix": "taken"}])
def test_topics_that_cannot_work_are_refused(client_as, wrong):
    MqttPublisher.objects.create(name="First", host=HOST, port=8883, prefix="taken")
    row = MqttPublisher.objects.create(name="Second", host=HOST, port=8883)
    assert submit(client_as("admin"), row, **wrong).context["adminform"].form.errors.keys() == wrong.keys()
