from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from apps.common import commands
from apps.common.engine.errors import InputError
from apps.plant.engine.description import read_plant
from apps.plant.loading import load_plant


class Command(commands.Command):
    help = "Create or update the plant from a plant file, by code, all or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        plant = read_plant(file)
        try:
            load_plant(plant, by=f"load_plant {file.name}"[:150])
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        counts = {
            "conveyors": plant.conveyors,
            "sections": plant.section_by_code,
            "transfers": plant.transfers,
            "sensors": plant.sensors,
        }
        self.note("Loaded " + ", ".join(f"{name}: {len(items)}" for name, items in counts.items()))
