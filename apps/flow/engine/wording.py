"""Places and times, as flow alarms put them."""

from apps.flow.engine.peaks import Place


def place_name(place: Place) -> str:
    if place.kind == "transfer":
        return f"the transfer from {place.name.replace('>', ' to ')}"
    return f"curve {place.name} of {place.conveyor}" if place.kind == "section" else f"the tail of {place.name}"


def when(seconds: int) -> str:
    if not seconds:
        return "now"
    minutes, rest = divmod(seconds, 60)
    return f"in {minutes} min {rest} s" if minutes else f"in {rest} s"
