"""What exports call their columns."""

import re
from collections.abc import Iterable

TIME = re.compile(
    r"(^|[\W_])((date)?time(stamp|string)?|date|datum|(uhr)?zeit(stempel|punkt)?|fecha|hora|heure|tiempo|stamp"
    r"|epoch|elapsed)([\W_]|$)|^(t|ts|t_s|t \(s\)|s|secs?|seconds?|utc|unix|时间|время|дата)$|timestamp|datetime"
    r"|^time(utc|local|ms|s|secs?)$|^(utc|local|unix)time$",
    re.IGNORECASE,
)
SENSOR = {
    *("sensor", "sensorcode", "sensorid", "sensorname", "tag", "tagname", "tagid", "tagpath", "varname", "variable"),
    *("pointname", "signal", "channel", "metric", "itemid", "nodeid"),
}
MAYBE_SENSOR = {"name", "point", "item", "path", "code"}
UNIT = {"unit", "units", "uom", "engunits", "einheit"}
VALUE = {"value", "varvalue", "val", "floatvalue", "tagvalue", "reading", "wert", "messwert", "valor", "valeur"}
# Whole slugs, since a sensor may be called "Run time".
CLOCK = re.compile(
    r"(local|utc)?(time(ofday|stamp)?|seconds|(uhr)?zeit|hora|heure|hhmm(ss)?)(utc|local|hhmm(ss)?|m?s|secs?|seconds)?"
)
COUNTED = re.compile(r"(^|[\W_])(m?s|secs?|seconds|min|minutes|h|hours)([\W_]|$)", re.IGNORECASE)
YEAR, MONTH, DAY = {"year", "yr", "yyyy", "jahr"}, {"month", "mon", "mo", "monat"}, {"day", "dd", "tag"}
HOUR, MINUTE, SECOND = (
    {"hour", "hr", "hh", "stunde"},
    {"minute", "min", "mi", "mm"},
    {"second", "seconds", "sec", "ss", "sekunde"},
)
MILLISECONDS = {"millitm", "ms", "msec", "millis", "millisecond", "milliseconds"}

# Beltsite's own units, by their usual spellings. Any other unit may need converting, so it is never just dropped.
OWN_UNITS = {"mm": "mm", "m/s": "m/s", "t/h": "t/h", "tph": "t/h", "t/hr": "t/h"}
_UNIT_SUFFIX = re.compile(r"(.+?)\s*[(\[]([^()\[\]]{1,12})[)\]]")


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def split_unit(name: str) -> tuple[str, str]:
    """'Speed (m/s)' is ('Speed', 'm/s')."""
    match = _UNIT_SUFFIX.fullmatch(name)
    return (match[1], match[2].strip()) if match else (name, "")


def _words(name: str) -> list[str]:
    # Words, not a slug: C1-1 and C11 are different sensors.
    bare, unit = split_unit(name)
    return re.findall(r"[^\W_]+", (bare if unit.lower() in OWN_UNITS else name).casefold())


class NameIndex:
    """Finds names as spelt, else in another letter case, else with other punctuation or one of Beltsite's units."""

    def __init__(self, names: Iterable[str]) -> None:
        self._found: dict[tuple[int, str], list[str]] = {}
        for name in names:
            for key in self._keys(name):
                self._found.setdefault(key, []).append(name)

    @staticmethod
    def _keys(name: str) -> Iterable[tuple[int, str]]:
        return enumerate([name.strip(), name.strip().casefold(), " ".join(_words(name)) or name])

    def matches(self, wanted: str) -> list[str]:
        return next((self._found[key] for key in self._keys(wanted) if key in self._found), [])
