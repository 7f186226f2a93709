import time
from typing import Any

from django.db import Error, connection

from apps.common import commands
from apps.common.engine.errors import InputError
from apps.demo.simulator import Simulator
from apps.plant.models import Site


class Command(commands.Command):
    help = "Run the simulated plant. `up --demo` does this by itself."

    def handle(self, *args: Any, **options: Any) -> None:
        if not Site.current().simulated:
            raise InputError("this is a real site, which must never get simulated readings")
        simulator = Simulator(int(time.time()))
        while True:
            time.sleep(1 - time.time() % 1)
            try:
                simulator.advance(int(time.time()))
            except Error:
                connection.close()
