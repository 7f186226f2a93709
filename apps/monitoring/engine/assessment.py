"""One section's step of the live cycle: new readings and a forecast in, its status out."""

from dataclasses import dataclass, field, replace

from apps.advice.engine.frame_advice import Advice
from apps.advice.engine.remedies import Code, inspect_belt
from apps.alarms.engine import rules
from apps.alarms.engine.kicks import KickState
from apps.alarms.engine.rules import AlarmRules, AlarmRuleState, Level, RuleSample
from apps.common.engine.arrays import to_json
from apps.common.engine.findings import DEVIATION, Finding
from apps.common.engine.messages import EMPTY, Message, sentences
from apps.forecasting.engine.predict import Forecast
from apps.monitoring.engine import messages
from apps.monitoring.engine.section import MonitoredSection
from apps.monitoring.engine.status import Breach, ForecastSummary, GivenAdvice, SectionStatus
from apps.readings.engine.plausibility import SensorState
from apps.readings.engine.samples import Samples


@dataclass
class NewReadings:
    """What has come for a section since it was last assessed, and where it stood then."""

    monitored: MonitoredSection
    rule_state: AlarmRuleState
    previous: SectionStatus
    # History too. `samples` holds the live ones, which have already gone through `kicks`.
    readings: Samples
    samples: list[RuleSample]
    kicks: KickState
    sensor: SensorState
    # The newest reading, which may be history. The rest of this status is still to be filled in.
    newest: SectionStatus
    # A drift switch has contradicted the sensor, so its word that all is well is not taken.
    doubted: bool
    # By measurement alone.
    measured: tuple[AlarmRuleState, list[rules.LevelChange]] = field(init=False)

    def __post_init__(self) -> None:
        self.measured = self._step(None)

    @property
    def changes_alarm(self) -> bool:
        return bool(self.measured[1])

    def step(self, foreseen: bool | None) -> tuple[AlarmRuleState, list[rules.LevelChange]]:
        """Nearly always, no early warning is under way and none is called for, so the forecast changes nothing."""
        idle = foreseen is None or (not foreseen and self.rule_state.early == rules.Latch())
        return self.measured if idle else self._step(foreseen)

    def _step(self, foreseen: bool | None) -> tuple[AlarmRuleState, list[rules.LevelChange]]:
        in_force = AlarmRules(
            self.monitored.levels, self.monitored.sensor.stale_s, self.monitored.delays, self.sensor.varies
        )
        return rules.step(self.rule_state, self.samples, in_force, foreseen)


@dataclass
class Assessment:
    new: NewReadings
    rule_state: AlarmRuleState
    status: SectionStatus
    forecast: Forecast | None
    # The worst moment of a catch-up, if the alarm has since fallen below it.
    passed: rules.LevelChange | None

    @property
    def monitored(self) -> MonitoredSection:
        return self.new.monitored

    @property
    def alarmed(self) -> Level:
        return Level(self.rule_state.alarmed)

    @property
    def has_changed(self) -> bool:
        return self.rule_state.alarmed != self.new.rule_state.alarmed or self.passed is not None

    def stored_texts(self) -> list[str]:
        """The rules' state, the kicks' state and the status, as JSON."""
        return [
            to_json(self.rule_state.to_json()).decode(),
            to_json(self.new.kicks.to_json()).decode(),
            self.status.to_json(),
        ]

    def take_advice(self, advice: Advice | None, now_s: float) -> None:
        """Kicks need the belt repaired, whatever a setting could do for its steady running."""
        message, remedy = (advice.message, advice.remedy) if advice else (EMPTY, None)
        if self.rule_state.kicking and not (remedy and remedy.code is Code.INSPECT_BELT):
            if remedy and self.rule_state.warning.on:
                message = sentences(messages.INSPECT_BELT(), message)
            else:
                advice, message = None, messages.INSPECT_BELT()
                remedy = inspect_belt(self.monitored.conveyor, self.new.kicks.kick_mm)
        setting, frame = advice.setting() if advice else None, self.monitored.section.frame
        said = message.to_json() if message else None
        self.status.advice = GivenAdvice(said, setting, frame, now_s, remedy.to_json() if remedy else None)

    def passed_findings(self) -> list[Finding]:
        if not self.passed:
            return []
        level, sample = self.passed
        return [self._finding(level, _measured(self.new, sample.deviation_mm, level, kicking=sample.kicking), "")]

    def findings(self, picture: str) -> list[Finding]:
        worst = self.status.worst
        return [self._finding(self.alarmed, worst, picture)] if self.alarmed and worst else []

    def _finding(self, level: Level, breach: Breach, picture: str) -> Finding:
        section, advice = self.monitored.section, self.status.advice.setting
        details = {
            "deviation_mm": breach.deviation_mm,
            "side": section.side(breach.deviation_mm),
            "early": breach.early,
            "frame": {"elevation_deg": section.frame.elevation_deg, "trough_deg": section.frame.trough_deg},
            "advised": advice and {name: advice[name] for name in ("elevation_deg", "trough_deg", "clears")},
            "remedy": self.status.advice.remedy,
        }
        # The breach may have been worded before a rename.
        message = Message.from_json(breach.message)
        if "section" in message.figures:
            message = Message(message.code, {**message.figures, "section": section.code})
        return Finding(
            DEVIATION,
            "section",
            section.code,
            "critical" if level == Level.CRITICAL else "warning",
            message,
            self.status.advice_message,
            sections=(section.code,),
            details=details,
            picture=picture,
        )


def assess(new: NewReadings, forecast: Forecast | None, *, forecast_follows: bool = False) -> Assessment:
    """With `forecast_follows`, the early warning and the forecast stay as they were until the next assessment."""
    monitored, rule_state, previous, newest_mm = (
        new.monitored,
        new.rule_state,
        new.previous,
        new.newest.deviation_mm or 0,
    )
    in_s = rules.seconds_to_breach(forecast.forecast_mm, forecast.abnormal, monitored.levels) if forecast else None
    after, changes = new.step(None if forecast_follows else in_s is not None)
    breach = None
    if after.kicking and not after.critical.on:
        breach = _measured(new, newest_mm, after.level, kicking=True)
    elif after.level and monitored.levels.is_out(newest_mm):
        breach = _measured(new, newest_mm, after.level)
    elif after.early.on and forecast and in_s:
        ahead_mm = round(float(forecast.forecast_mm[in_s - 1]), 1)
        message = messages.foreseen(monitored.section, monitored.levels, ahead_mm, in_s, forecast.reason)
        breach = Breach(message.to_json(), ahead_mm, early=True)
    worst = previous.worst if after.level else None
    if breach and (not worst or after.level != rule_state.level or breach.is_worse_than(worst)):
        worst = breach
    elif changes and after.level and not worst:
        worst = _measured(new, changes[-1].sample.deviation_mm, after.level)
    status = replace(
        new.newest,
        heard_s=None if new.doubted and not after.level else new.newest.heard_s,
        stale_s=monitored.sensor.stale_s,
        level=after.level.name.lower(),
        running=new.samples[-1].running if new.samples else previous.running,
        breach=breach,
        worst=worst,
        early_warning_in_s=in_s if breach and breach.early else None,
        advice=previous.advice if after.level else GivenAdvice(),
        forecast=previous.forecast if forecast_follows else ForecastSummary.of(forecast),
    )
    highest = max(changes, key=lambda change: change.alarmed, default=None)
    passed = highest if highest and highest.alarmed > max(after.alarmed, rule_state.alarmed) else None
    return Assessment(new, after, status, forecast, passed)


def _measured(new: NewReadings, deviation_mm: float, level: Level, *, kicking: bool = False) -> Breach:
    section, levels = new.monitored.section, new.monitored.levels
    if kicking:
        deviation_mm = new.kicks.kick_mm
        message = messages.kicks(section, levels, deviation_mm)
    else:
        critical, at_least = level == Level.CRITICAL, new.sensor.at_least
        message = messages.breach(section, levels, deviation_mm, critical=critical, at_least=at_least)
    return Breach(message.to_json(), round(deviation_mm, 1))
