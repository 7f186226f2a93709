import json
from typing import Any

from apps.commissioning.equipment import dump_equipment
from apps.common import commands
from apps.plant.loading import dump_plant


class Command(commands.Command):
    help = "Print the plant as a plant file, without passwords and keys."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(json.dumps(dump_plant() | dump_equipment(), indent=2))
