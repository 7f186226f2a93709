from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tqdm import tqdm

from apps.advice import files
from apps.advice.engine import remedy_messages
from apps.advice.engine.remedies import Code
from apps.common import commands
from apps.common.engine.messages import EMPTY, Message, sentences
from apps.imports.engine.choices import add_reader_options, reader_choices
from apps.imports.engine.in_memory import read_table
from apps.plant.engine.description import read_plant

FIGURES = (
    *("side", "toward", "move_mm", "idlers_m", "strand", "from_m", "to_m"),
    *("elevation_deg", "trough_deg", "frames", "shim_mm", "wait_s"),
)


class Command(commands.Command):
    help = "Name the cause and the remedy for each section, from a file of its readings. It needs no site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plant", type=Path, help="a plant file")
        parser.add_argument("file", type=Path, help="a table with a time, and columns named after the plant's sensors")
        add_reader_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        plant, table = read_plant(options["plant"]), read_table(options["file"], timed=True, **reader_choices(options))
        results = files.results(plant, table, self.note)
        rows = [_row(found) for found in tqdm(results, "Diagnosing", unit=" sections", disable=None, leave=False)]
        self.write_table(["section", "cause", "size_mm", "remedy", *FIGURES, "passed_m_ago", "follows", "text"], rows)


def _row(found: files.SectionResult) -> list[Any]:
    symptom, figures = found.diagnosis.symptom, dict(found.remedy.figures) if found.remedy else {}
    figures["idlers_m"] = " ".join(f"{at_m:g}" for at_m in sorted(figures.get("idlers_m", ())))
    return [
        *(found.section.code, found.diagnosis.cause.value, symptom and round(symptom.size_mm, 1)),
        *(found.remedy and found.remedy.code.value, *(figures.get(name) for name in FIGURES)),
        *(found.passed_m_ago, found.follows, str(sentences(found.diagnosis.message, _what_to_do(found)))),
    ]


def _what_to_do(found: files.SectionResult) -> Message:
    if found.follows:
        return remedy_messages.FOLLOWS(section=found.follows)
    if found.advice and (not found.remedy or found.remedy.code is Code.SET_FRAME):
        return found.advice.message
    return remedy_messages.words(found.remedy) if found.remedy else EMPTY
