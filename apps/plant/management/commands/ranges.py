from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.common import commands
from apps.plant.engine.description import read_plant
from apps.plant.engine.ranges import RangeRow, range_rows

HEADER = ("section", "trough_deg", "elevation_deg", "empty_mm", "loaded_mm", "range_mm", "range_from", "note")


class Command(commands.Command):
    help = "Prints each frame setting's drift, empty and loaded (mm, positive to the right), and its correctable range."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plant", type=Path, help="a plant file")

    def handle(self, *args: Any, plant: Path, **options: Any) -> None:
        sections = read_plant(plant).section_by_code.values()
        rows = [row for conveyor, section in sections for row in range_rows(conveyor, section)]
        self.write_table(HEADER, map(_cells, rows))
        if not rows:
            self.note(f"{plant} has no curved section, and a straight one has no ranges.")
        for row in rows:
            if row.note:
                self.note(
                    f"{row.section} at {row.frame.elevation_deg:g}°, trough {row.frame.trough_deg:g}°: {row.note}"
                )


def _cells(row: RangeRow) -> list[Any]:
    angles = [int(angle) if angle % 1 == 0 else angle for angle in (row.frame.trough_deg, row.frame.elevation_deg)]
    lengths = (row.empty.deviation_mm, row.loaded.deviation_mm, row.range_mm)
    source = "table" if row.from_table else "" if row.range_mm is None else "model"
    # Adding zero turns a rounded −0.0 into 0.0.
    return [row.section, *angles, *(None if mm is None else round(mm, 2) + 0 for mm in lengths), source, row.note]
