"""Keeps the state of every belt, and looks ahead from it.

A checkpoint trails the present, so that readings a few seconds late still count; each update runs from it to now.
"""

import time
from collections.abc import Callable
from functools import cache

from django.db import transaction

from apps.common.engine.encoding import to_json
from apps.common.engine.errors import InputError
from apps.flow import history
from apps.flow.engine import report
from apps.flow.engine.hazards import hazards
from apps.flow.engine.network import Network
from apps.flow.engine.outlook import HORIZON_S, Changes, Outlook, look_ahead
from apps.flow.engine.peaks import peaks
from apps.flow.engine.state import State
from apps.flow.engine.transport import Signals
from apps.flow.layout import TRAIL_S, Layout, layout_of, lead_in_s, seen, slow_readings
from apps.flow.models import Checkpoint, Snapshot
from apps.plant.current import StoredPlant, current_plant
from apps.telemetry import readings

CHUNK_S = 900  # of history read at once, and the step in which the anchor follows
LONGEST_CATCH_UP_S = 6 * 3600
CURRENT_S = 120  # an older checkpoint means that the worker is not running
REPLAY_SHARE = 0.1  # of the time goes on replays when late readings keep coming
LONGEST_REST_S = 30

_replay_after_s = 0.0


class NotCurrent(InputError):
    def __init__(self) -> None:
        super().__init__("The state of the belts is not up to date: the worker that keeps it is starting, or is down.")


def update(now_s: int) -> None:
    stored = current_plant()
    layout = layout_of(stored)
    if not layout.network.conveyors:
        Snapshot(1, now_s, b"[]", []).save()
        return
    settled_s = (now_s - TRAIL_S) // history.SAMPLE_S * history.SAMPLE_S
    # Taken before the readings are, so that one that arrives meanwhile causes a replay and is not missed.
    rewrites = sum(head.rewrites for head in readings.newest(layout.sensor_ids).values())
    basis = cache(lambda time_s: f"{rewrites}/{slow_readings(layout, time_s)}")
    basis(settled_s)
    recent = _caught_up(stored, layout, settled_s, basis)
    state = State.from_bytes(bytes(recent.state))
    outlook = look_ahead(layout.network, state, seen(stored, layout.network, recent.time_s, now_s))
    found = peaks(outlook)
    findings = [
        [finding.kind, finding.subject] if finding.severity == "unknown" else vars(finding)
        for finding in hazards(outlook, found)
    ]
    with transaction.atomic():
        Snapshot(1, now_s, to_json(report.belts(outlook, found)), findings).save()
        if settled_s > recent.time_s:
            history.record(outlook, settled_s - recent.time_s)
            recent.basis = recent.basis and basis(settled_s)
            _save(recent, outlook.state_at(settled_s - recent.time_s))


def present(stored: StoredPlant, network: Network, now_s: int) -> tuple[State, Signals]:
    """The recent checkpoint, and the readings since, for the whole network or a part of it."""
    recent = Checkpoint.objects.filter(role=Checkpoint.Role.RECENT, layout=layout_of(stored).fingerprint).first()
    if recent is None or not 0 <= now_s - recent.time_s <= CURRENT_S:
        raise NotCurrent
    return State.from_bytes(bytes(recent.state)), seen(stored, network, recent.time_s, now_s)


def outlooks(
    stored: StoredPlant, network: Network, now_s: int, horizon_s: int = HORIZON_S, *changes: Changes
) -> list[Outlook]:
    """The look-ahead as it is, and with each of the changes."""
    state, signals = present(stored, network, now_s)
    return [look_ahead(network, state, signals, horizon_s, change) for change in (None, *changes)]


def _caught_up(stored: StoredPlant, layout: Layout, settled_s: int, basis: Callable[[int], str]) -> Checkpoint:
    """The recent checkpoint, after whatever replay a first start, an outage, a new layout or late readings need."""
    global _replay_after_s
    anchor_s = (settled_s - lead_in_s(layout.network) - history.SHOWN_S) // CHUNK_S * CHUNK_S
    span_s = (anchor_s - LONGEST_CATCH_UP_S, settled_s)
    usable = Checkpoint.objects.filter(layout=layout.fingerprint, time_s__range=span_s).defer("state")
    kept = {checkpoint.role: checkpoint for checkpoint in usable}
    recent, anchor = kept.get(Checkpoint.Role.RECENT), kept.get(Checkpoint.Role.ANCHOR)
    if anchor is None:
        anchor = Checkpoint(Checkpoint.Role.ANCHOR, layout.fingerprint)
        _save(anchor, State.unknown(layout.network, anchor_s))
    began_s = time.monotonic()
    if recent and recent.basis != basis(recent.time_s):
        recent.basis = ""  # matches nothing, so the replay stays due
        recent = recent if began_s < _replay_after_s else None
    if recent is None:
        recent = Checkpoint(Checkpoint.Role.RECENT, layout.fingerprint, basis(settled_s), anchor.time_s, anchor.state)
    if settled_s - recent.time_s > CURRENT_S / 2:
        recent.basis = recent.basis and basis(settled_s)
        _advance(stored, layout, recent, settled_s)
        _replay_after_s = began_s + min((time.monotonic() - began_s) / REPLAY_SHARE, LONGEST_REST_S)
    _advance(stored, layout, anchor, anchor_s)
    return recent


def _advance(stored: StoredPlant, layout: Layout, checkpoint: Checkpoint, to_s: int) -> None:
    """Saves only at the end, so that no reader meets a checkpoint in the middle of a replay."""
    if checkpoint.time_s >= to_s:
        return
    state = State.from_bytes(bytes(checkpoint.state))
    for start_s in range(checkpoint.time_s, to_s, CHUNK_S):
        outlook = look_ahead(
            layout.network, state, seen(stored, layout.network, start_s, min(start_s + CHUNK_S, to_s)), 0
        )
        state = outlook.state_at(outlook.now)
        if checkpoint.role == Checkpoint.Role.RECENT:
            history.record(outlook, outlook.now)
    _save(checkpoint, state)


def _save(checkpoint: Checkpoint, state: State) -> None:
    checkpoint.time_s, checkpoint.state = int(state.time_s), state.to_bytes()
    checkpoint.save()
