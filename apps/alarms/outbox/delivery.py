"""Emptying the outbox: at least once, in order for each alarm, and each receiver on a thread of its own."""

import logging
import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.alarms.models.outbox import Attempt, Delivery, Receiver
from apps.alarms.outbox.outcome import Outcome
from apps.jobs import leases
from apps.jobs.locks import exclusively
from apps.jobs.routines import send

logger = logging.getLogger(__name__)

DELIVER = "alarms.deliver"
# Each may hold one of the errands worker's 32 threads while it hangs.
MAX_RECEIVERS = 24
FIRST_WAIT_S = 1
WAIT_GROWTH = 1.5
LONGEST_WAIT_S = 300
GIVE_UP_AFTER = timedelta(days=7)
KEEP_LOG = timedelta(days=90)
# After this many failures in a row a receiver counts as down, and gets one retry now and then instead of them all.
DOWN_AFTER = 10
PROBE_EVERY = timedelta(seconds=15)

PENDING = Delivery.State.PENDING

# A first attempt never waits, except for its alarm's earlier messages. A time further ahead than the longest wait was
# written before the clock was set back. Written out, since building it would cost more than sending the message.
_NEXT_DUE = """
    SELECT own.* FROM alarms_delivery own JOIN alarms_receiver receiver ON receiver.id = receiver_id
    WHERE receiver_id = %(receiver)s AND state = 'pending' AND (enabled OR type = 'test')
      AND (tries = 0 OR due_at NOT BETWEEN %(now)s AND %(latest)s
                        AND NOT (failures >= %(down)s AND tried_at BETWEEN %(rested)s AND %(now)s))
      AND (alarm_id IS NULL OR own.id = (
          SELECT min(id) FROM alarms_delivery
          WHERE receiver_id = own.receiver_id AND alarm_id = own.alarm_id AND mailbox = own.mailbox
            AND state = 'pending'
      ))
    ORDER BY due_at, own.id LIMIT 1
"""


def dispatch() -> None:
    waiting = Delivery.objects.filter(receiver=OuterRef("pk"), state=PENDING)
    for receiver_id in Receiver.objects.filter(Exists(waiting)).values_list("pk", flat=True):
        send(DELIVER, "outbox", receiver_id)


def deliver(receiver_id: int) -> None:
    """Send all that is due to one receiver, unless another thread is doing so."""
    # Looking again after letting go of the lock means that a task which found it held has lost nothing.
    while not leases.stopping.is_set() and _next_due(receiver_id):
        with exclusively(f"receiver:{receiver_id}") as held:
            if not held:
                return
            while not leases.stopping.is_set() and (delivery := _next_due(receiver_id)):
                _attempt(delivery)


def retry_now(receiver: Receiver) -> None:
    now = timezone.now()
    Receiver.objects.filter(pk=receiver.pk, failures__gte=DOWN_AFTER).update(failures=DOWN_AFTER - 1)
    receiver.deliveries.filter(state=PENDING, due_at__gt=now).update(due_at=now)


def wait_s(tries: int, asked_s: float = 0) -> float:
    return min(max(FIRST_WAIT_S * WAIT_GROWTH ** min(tries - 1, 20), asked_s), LONGEST_WAIT_S)


def forget_old() -> None:
    old = Delivery.objects.filter(queued_at__lt=timezone.now() - KEEP_LOG).exclude(state=PENDING)
    old.only("pk").delete()


def _next_due(receiver_id: int) -> Delivery | None:
    now = timezone.now()
    bounds = {"now": now, "latest": now + timedelta(seconds=LONGEST_WAIT_S), "rested": now - PROBE_EVERY}
    return next(iter(Delivery.objects.raw(_NEXT_DUE, {"receiver": receiver_id, "down": DOWN_AFTER, **bounds})), None)


def _attempt(delivery: Delivery) -> None:
    """Sends first and records afterwards, so a worker that dies in between causes a repeat and never a loss."""
    at, started_s = timezone.now(), time.monotonic()
    outcome = _send(delivery)
    duration_ms, now, tries = round(1000 * (time.monotonic() - started_s)), timezone.now(), delivery.tries + 1
    if outcome.delivered:
        change: dict[str, object] = {"state": Delivery.State.DELIVERED}
    elif delivery.type == Delivery.TEST or now - delivery.queued_at > GIVE_UP_AFTER:
        change = {"state": Delivery.State.FAILED}
    else:
        change = {"due_at": now + timedelta(seconds=wait_s(tries, outcome.retry_after_s))}
    with transaction.atomic():
        _note_health(delivery.receiver, outcome, now)
        # The receiver may have been deleted meanwhile.
        if Delivery.objects.filter(pk=delivery.pk).update(tries=tries, answer=outcome.answer, **change):
            Attempt.objects.create(
                delivery=delivery, at=at, duration_ms=duration_ms, delivered=outcome.delivered, answer=outcome.answer
            )


def _send(delivery: Delivery) -> Outcome:
    # Imported here, since only the worker that sends needs HTTP clients.
    try:
        if delivery.receiver.channel == Receiver.Channel.WEBHOOK:
            from apps.alarms.outbox import webhooks

            return webhooks.send(delivery)
        from apps.alarms.outbox import people

        return people.send(delivery)
    except Exception:
        # Counted as a failure, so that one message cannot stop the others.
        logger.exception("delivery %s could not be sent", delivery.pk)
        return Outcome(False, "An internal fault stopped it. The cause is in the server's log.")


def _note_health(receiver: Receiver, outcome: Outcome, now: datetime) -> None:
    row = Receiver.objects.filter(pk=receiver.pk)
    if outcome.delivered:
        row.update(failures=0, failing_since=None, tried_at=now, answer=outcome.answer)
        if receiver.failures >= DOWN_AFTER:
            retry_now(receiver)
    else:
        since = Coalesce("failing_since", now)
        row.update(failures=F("failures") + 1, failing_since=since, tried_at=now, answer=outcome.answer)
