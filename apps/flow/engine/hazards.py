"""Overloads and stopped belts, as findings for `monitoring` to raise."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from apps.common.engine.findings import Finding, Subject
from apps.flow.engine.outlook import STOPPED_SHARE, Outlook, mean_tph
from apps.flow.engine.peaks import Peak, Place

OVERLOAD = "overload"
STOPPED = "stopped_under_running"
MAIN_BLAME = 0.08  # a third of a steady flow, or a surge of a twelfth of it
ON_DELAY_S = 3  # belts that stop together do not all report it in the same second


def hazards(outlook: Outlook, peaks: Sequence[Peak]) -> list[Finding]:
    """One finding at most for each kind and subject. A conveyor's curves share its overload."""
    subjects: dict[tuple[Subject, str], list[Peak]] = defaultdict(list)
    for peak in peaks:
        place = peak.place
        subjects[("transfer", place.name) if place.kind == "transfer" else ("conveyor", place.conveyor)].append(peak)
    found = [_overload(outlook, *subject, own) for subject, own in subjects.items()]
    found += [_stopped(outlook, code) for code in outlook.belts]
    return [finding for finding in found if finding]


def _overload(outlook: Outlook, subject_type: Subject, subject: str, peaks: list[Peak]) -> Finding | None:
    code = peaks[0].place.conveyor
    over = sorted((peak for peak in peaks if peak.overload_in_s is not None), key=lambda p: p.overload_in_s or 0)
    if not over:
        known = all(peak.known for peak in peaks)
        return None if known else Finding(OVERLOAD, subject_type, subject, "unknown", conveyor=code)
    first = over[0]
    place, left_s, index = first.place, first.overload_in_s or 0, outlook.now + first.peak_in_s
    feeder, blame = outlook.feeder(code, place.position_m, index)
    source = "mainly from feeder" if blame >= MAIN_BLAME else "from many feeders, and most from"
    certain_tph = float(outlook.certain_tph(code, place.position_m)[outlook.now :].max()) * place.share
    certain = not left_s or certain_tph > first.capacity_tph
    slowed = first.capacity_tph < place.capacity_tph
    sentences = [
        f"Overload at {_place_name(place)} {_when(left_s)}: {'' if first.known else 'at least '}{first.peak_tph:,.0f} "
        f"t/h against a capacity of {first.capacity_tph:,.0f} t/h{' at its present speed' if slowed else ''}"
        f"{f', {source} {feeder}' if feeder else ''}.",
        "The material is on the belts already." if certain else "This assumes that the feeds stay as they are.",
    ]
    if curve := next((peak for peak in over[1:] if peak.place.kind == "section"), None):
        sentences.append(f"It reaches curve {curve.place.name} {_when(curve.overload_in_s or 0)}.")
    return Finding(
        OVERLOAD,
        subject_type,
        subject,
        "warning" if left_s else "critical",
        " ".join(sentences),
        _advice(outlook, first, feeder, certain),
        conveyor=code,
        details={
            "place": place.name,
            "time_left_s": left_s,
            "peak_tph": round(first.peak_tph),
            "capacity_tph": round(first.capacity_tph),
            "feeder": feeder,
            "certain": certain,
        },
        on_delay_s=ON_DELAY_S,
    )


def _advice(outlook: Outlook, peak: Peak, feeder: str | None, certain: bool) -> str:
    place = peak.place
    cut = f"cut the feed at {feeder}" if feeder else "cut the feed"
    if place.kind == "section":
        return f"Watch curve {place.name} for spillage and drift, and {cut} if it is still high."
    if peak.capacity_tph < place.capacity_tph and peak.peak_tph <= place.capacity_tph:
        return f"Bring {place.conveyor} back to its rated speed, or {cut}."
    if certain and (feeder != place.conveyor or place.kind == "transfer"):
        sources = [outlook.belts[link.source] for link in outlook.network.into[place.conveyor]]
        index = outlook.now + peak.peak_in_s
        bringing = [belt.code for belt in sources if outlook.feeder(belt.code, belt.length_m, index)[0] == feeder]
        slow = place.conveyor if place.kind == "transfer" else " and ".join(bringing) or "the belts before it"
        return f"Slow {slow} while the surge passes, and {cut} if it is still high."
    return f"{cut[0].upper()}{cut[1:]}."


def _stopped(outlook: Outlook, code: str) -> Finding | None:
    network, now, belt = outlook.network, outlook.now, outlook.belts[code]
    if belt.speed_mps[now] > 0:
        return None
    idle_tph = STOPPED_SHARE * network.conveyors[code].capacity_tph
    sources = {link.source: outlook.belts[link.source].speed_mps[now] for link in network.into[code]}
    if code in network.feeders:
        sources["its feeder"] = np.maximum(outlook.signals.feed_tph[code][now] - idle_tph, 0)
    if all(value == 0 for value in sources.values()):
        return None
    running = [name for name, value in sources.items() if value > 0]
    if np.isnan(belt.speed_mps[now]) or not running:
        return Finding(STOPPED, "conveyor", code, "unknown", conveyor=code)
    flow_tph = mean_tph(belt.loaded_t)[now:]
    left_s = int((flow_tph > idle_tph).argmax()) if flow_tph.max() > idle_tph else None
    if left_s is None:
        effect = "No material is known to be on its way."
    else:
        effect = f"Material piles up on it {_when(left_s)}, at up to {flow_tph.max():,.0f} t/h."
    names = " and ".join(running)
    return Finding(
        STOPPED,
        "conveyor",
        code,
        "critical" if left_s == 0 else "warning",
        f"{code} is stopped while {names} {'are' if len(running) > 1 else 'is'} running. {effect}",
        f"Stop {names}, or restart {code}.",
        conveyor=code,
        details={"place": code, "time_left_s": left_s, "running": running},
        on_delay_s=ON_DELAY_S,
    )


def _place_name(place: Place) -> str:
    if place.kind == "transfer":
        return f"the transfer from {place.name.replace('>', ' to ')}"
    return f"curve {place.name} of {place.conveyor}" if place.kind == "section" else f"the tail of {place.name}"


def _when(seconds: int) -> str:
    minutes, rest = divmod(seconds, 60)
    return "now" if not seconds else f"in {minutes} min {rest} s" if minutes else f"in {rest} s"
