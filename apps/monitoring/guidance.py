from collections.abc import Mapping, Sequence

from apps.plant.current import StoredPlant
from apps.plant.engine.advice import Advice, advise
from apps.plant.engine.whatif import Extreme


def advise_sections(stored: StoredPlant, extremes: Mapping[str, Sequence[Extreme]]) -> dict[str, Advice]:
    return {code: advise(*stored.plant.section_by_code[code], found) for code, found in extremes.items()}
