"""One section's step of the live cycle: new readings and a forecast in, its status out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.alarms.engine import rules
from apps.alarms.engine.kinds import DEVIATION
from apps.alarms.engine.rules import Level, Watch
from apps.common.engine.arrays import Bools
from apps.common.engine.findings import Finding
from apps.forecasting.engine.outlook import Outlook
from apps.monitoring.engine import wording
from apps.monitoring.engine.place import Place
from apps.plant.engine.advice import Advice
from apps.plant.engine.whatif import Extreme
from apps.telemetry.engine.samples import Samples


@dataclass
class Assessment:
    place: Place
    watch: Watch
    # The stored status. `advice` and `told` carry over from one step to the next.
    status: dict[str, Any]
    outlook: Outlook | None
    before: Level
    # The worst moment of a catch-up, if the alarm has since fallen below it.
    passed: rules.Change | None

    @property
    def alarmed(self) -> Level:
        return Level(self.watch.alarmed)

    def expected(self) -> list[Extreme]:
        """What widens the envelope: the point forecast, and the reading itself, which may not have been held yet."""
        if self.status["time_s"] < self.place.settled_s or not self.status["running"]:
            return []
        frame, now_mm = self.place.section.frame, self.status["deviation_mm"]
        found = [Extreme(frame, self.status["load_kg_m"], now_mm, now_mm)]
        if self.outlook and np.isfinite(ahead_mm := self.outlook.forecast_mm).all():
            # The load to come is not known here, except where the forecast only repeats the present.
            load_kg_m = self.status["load_kg_m"] if np.ptp(ahead_mm) == 0 else None
            found.append(Extreme(frame, load_kg_m, float(ahead_mm.min()), float(ahead_mm.max())))
        return found

    def take_advice(self, advice: Advice | None, now_s: float) -> None:
        frame = advice.frame if advice else None
        angles = frame and {"elevation_deg": frame.elevation_deg, "trough_deg": frame.trough_deg}
        self.status["advice"] = advice and angles and {**angles, "clears": advice.clears, "text": advice.text}
        self.status["advice_text"], self.status["advised_s"] = advice.text if advice else "", now_s

    def finding(self, level: Level, told: dict[str, Any], picture: str) -> Finding:
        section, advice = self.place.section, self.status["advice"]
        details = {
            "deviation_mm": told["deviation_mm"],
            "side": wording.side(section, told["deviation_mm"]),
            "early": told["early"],
            "frame": {"elevation_deg": section.frame.elevation_deg, "trough_deg": section.frame.trough_deg},
            "advised": advice and {name: advice[name] for name in ("elevation_deg", "trough_deg", "clears")},
        }
        return Finding(
            DEVIATION,
            "section",
            section.code,
            "critical" if level == Level.CRITICAL else "warning",
            told["message"],
            self.status["advice_text"],
            sections=(section.code,),
            details=details,
            picture=picture,
        )


def assess(
    place: Place,
    watch: Watch,
    previous: dict[str, Any],
    new: Samples,
    running: Bools,
    outlook: Outlook | None,
    newest: dict[str, Any],
) -> Assessment:
    """`newest` has the newest reading's `time_s`, `deviation_mm` and `heard_s`; it may be history."""
    rows = zip(new.time_s.tolist(), new.value.tolist(), running.tolist(), new.live.tolist(), strict=True)
    samples = [rules.Sample(time_s, value, runs) for time_s, value, runs, live in rows if live]
    in_s = rules.foresee(outlook.forecast_mm, outlook.abnormal, place.levels) if outlook else None
    after, changes = rules.step(watch, samples, place.levels, place.sensor.stale_s, in_s is not None)
    now = None
    if after.level and is_beyond(place, newest["deviation_mm"]):
        now = measured(place, newest["deviation_mm"], after.level)
    elif after.early.on and outlook and in_s:
        ahead_mm = round(float(outlook.forecast_mm[in_s - 1]), 1)
        message = wording.foreseen(place.section, place.levels, ahead_mm, in_s, outlook.reason)
        now = {"message": message, "deviation_mm": ahead_mm, "early": True}
    told = previous.get("told") if after.level else None
    if now and (not told or after.level != watch.level or _says_more(now, told)):
        told = now
    elif changes and after.level and not told:
        told = measured(place, changes[-1].sample.deviation_mm, after.level)
    status = {
        **newest,
        "stale_s": place.sensor.stale_s,
        "level": after.level.name.lower(),
        "running": samples[-1].running if samples else previous.get("running", True),
        "message": now["message"] if now else "",
        "early_warning_in_s": in_s if now and now["early"] else None,
        "told": told,
        "advice": previous.get("advice") if after.level else None,
        "advice_text": previous.get("advice_text", "") if after.level else "",
        "advised_s": previous.get("advised_s", 0),
        "load_kg_m": outlook and outlook.load_kg_m,
        "unusual": bool(outlook and outlook.unusual),
        "model": outlook.model if outlook else "persistence",
        "forecast": outlook and _forecast(outlook),
    }
    worst = max(changes, key=lambda change: change.alarmed, default=None)
    passed = worst if worst and worst.alarmed > max(after.alarmed, watch.alarmed) else None
    return Assessment(place, after, status, outlook, Level(watch.alarmed), passed)


def is_beyond(place: Place, deviation_mm: float) -> bool:
    return abs(deviation_mm) > wording.warning_mm(place.levels, deviation_mm)


def measured(place: Place, deviation_mm: float, level: Level) -> dict[str, Any]:
    message = wording.breach(place.section, place.levels, deviation_mm, level)
    return {"message": message, "deviation_mm": round(deviation_mm, 1), "early": False}


def _says_more(now: dict[str, Any], told: dict[str, Any]) -> bool:
    """An alarm keeps the words of its worst moment, not those of the belt on its way back."""
    if now["early"] or told["early"]:
        return told["early"]
    return now["deviation_mm"] * told["deviation_mm"] < 0 or abs(now["deviation_mm"]) > abs(told["deviation_mm"])


def _forecast(outlook: Outlook) -> dict[str, Any]:
    mm, lower_mm, upper_mm = np.array([outlook.forecast_mm, outlook.lower_mm, outlook.upper_mm], float).round(2)
    return {"origin_s": outlook.origin_s, "mm": mm, "lower_mm": lower_mm, "upper_mm": upper_mm}
