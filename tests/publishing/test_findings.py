import socket

import pytest

from apps.alarms.models import Alarm
from apps.common.times import at
from apps.plc.engine.identity import new_identity
from apps.publishing.models import MqttPublisher, OpcUaServer, OutputHealth
from beltsite.datadir import free_port
from tests.plc.servers import HOST, LOGIN
from tests.publishing.scada import publishing
from tests.running_site import eventually


@pytest.mark.django_db(transaction=True)
def test_an_output_that_fails_raises_an_alarm_until_it_works_or_is_switched_off(room):
    certificate, key = new_identity("beltsite", at(room.now_s))
    publisher = MqttPublisher.objects.create(name="Historian", host=HOST, port=free_port(), security="none")
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        server = OpcUaServer.objects.create(enabled=True, port=port, certificate=certificate, key=key, **LOGIN)
        with publishing(server), publishing(publisher):
            eventually(lambda: OutputHealth.objects.exclude(fault="").count() == 2)

    def after(seconds):
        for _ in range(2):
            OutputHealth.objects.update(reported_s=room.now_s + seconds / 2)
            room.run(seconds // 2, every_s=seconds // 4)
        return dict(Alarm.objects.filter(kind="output", active=True).values_list("subject", "message"))

    assert after(20) == {}
    alarms = after(20)
    assert f"cannot listen on {HOST}, port {port}" in alarms["OPC UA server"]
    assert "refused" in alarms["Historian"]
    OutputHealth.objects.update(fault="")
    assert after(40) == {}
    MqttPublisher.objects.update(enabled=False)
    room.run(80, every_s=10)
    assert "no worker" in Alarm.objects.get(kind="output", active=True).message
