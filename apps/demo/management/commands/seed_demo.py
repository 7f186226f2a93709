from typing import Any

from apps.common import commands
from apps.demo.simulator import seed


class Command(commands.Command):
    help = "Create the simulated plant with its history. `up --demo` does this by itself."

    def handle(self, *args: Any, **options: Any) -> None:
        seed()
