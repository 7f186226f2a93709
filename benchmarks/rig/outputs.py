"""The site's outputs for SCADA, with a broker of their own."""

import asyncio
import contextlib
from datetime import UTC, datetime

import orjson
from paho.mqtt.client import CallbackAPIVersion, Client

from apps.plc.engine.identity import new_identity
from beltsite.datadir import free_port, is_free
from benchmarks.rig.site import until
from tests.plc.servers import HOST, LOGIN, Mosquitto

OUTPUTS = ("opcua", "json", "sparkplug")
_SWITCH = """
from apps.publishing.models import MqttPublisher, OpcUaServer
OpcUaServer.objects.update_or_create(pk=1, defaults={server!r} | {{"enabled": "opcua" in {on!r}}})
for name in ("json", "sparkplug"):
    MqttPublisher.objects.update_or_create(name=name, format=name, defaults={broker!r} | {{"enabled": name in {on!r}}})
"""


class Outputs:
    def __init__(self, site):
        self.site, self.broker = site, Mosquitto(site.folder)
        certificate, key = new_identity("beltsite", datetime.now(UTC), HOST, uri="urn:benchmark:beltsite")
        self.server = {"port": free_port(), "certificate": certificate, "key": key, **LOGIN}
        self.ports = {"opcua": self.server["port"], "json": self.broker.port, "sparkplug": self.broker.port}

    def __enter__(self):
        self.broker.start()
        return self

    def __exit__(self, *exception):
        self.broker.stop()

    async def is_listening(self):
        return not is_free(HOST, self.server["port"])

    async def switch_on(self, names):
        """And the others off."""
        broker = {"host": HOST, "port": self.broker.port, "security": "none", **LOGIN}
        await asyncio.to_thread(
            self.site.run, "shell", "-c", _SWITCH.format(server=self.server, broker=broker, on=names)
        )
        await (until(self.is_listening, 120) if "opcua" in names else asyncio.sleep(3))

    @contextlib.contextmanager
    def subscribed(self):
        """Gives a function that tells each section's state as a JSON subscriber has it: None where it is bad."""
        latest, client = {}, Client(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, message: latest.update({message.topic: message.payload})
        client.username_pw_set(**LOGIN)
        client.connect(HOST, self.broker.port)
        client.subscribe("beltsite/#")
        client.loop_start()

        def states():
            online, found = latest.get("beltsite/status") == b"online", list(latest.items())
            return [
                orjson.loads(tags)["state"]["value"] if online else None for at, tags in found if "/sections/" in at
            ]

        try:
            yield states
        finally:
            client.disconnect()
            client.loop_stop()
