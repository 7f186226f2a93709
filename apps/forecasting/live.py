"""The forecast that the live cycle asks for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from apps.forecasting.engine.outlook import Outlook
from apps.plant.current import StoredPlant
from apps.telemetry.readings import newest


def outlooks(stored: StoredPlant, section_codes: Sequence[str], now_s: float) -> dict[str, Outlook]:
    ids = {code: stored.sensor_id("deviation", code) or 0 for code in section_codes}
    heads, found = newest(ids.values()), {}
    for code, sensor_id in ids.items():
        if head := heads.get(sensor_id):
            steps = stored.plant.section_by_code[code][1].horizon_s
            unknown = np.full(steps, np.nan)
            found[code] = Outlook(
                head.time_s, "persistence", np.full(steps, head.value), unknown, unknown, np.zeros(steps, bool)
            )
    return found


def recent_record(section_id: int, start_s: float) -> dict[str, Any]:
    return {"errors_mm": [], "persistence_errors_mm": [], "step_s": 30, "unusual": []}
