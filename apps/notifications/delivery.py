"""Emptying the outbox: at least once, in order for each alarm, and each receiver on a thread of its own."""

import logging
import random
import threading
import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.common.engine.errors import InputError
from apps.common.engine.findings import DEVIATION
from apps.jobs import leases
from apps.jobs.locks import exclusively
from apps.jobs.routines import send
from apps.notifications import floods
from apps.notifications.models import Attempt, Delivery, Receiver
from apps.notifications.sending import RequestFailed, SendResult

logger = logging.getLogger(__name__)

DELIVER = "notifications.deliver"
# Every alarm is matched against each of them, in the transaction that raises it.
MAX_RECEIVERS = 100
# Each may hold one of the errands worker's 32 threads while it hangs, and the sweep needs some too.
SENDING_AT_ONCE = 24
FIRST_WAIT_S = 1
WAIT_GROWTH = 1.5
LONGEST_WAIT_S = 300
# Each wait is shortened by up to this share, so that messages which failed together do not return together.
JITTER = 0.2
LONGEST_RETRY_AFTER_S = 3600
GIVE_UP_AFTER = timedelta(days=7)
KEEP_LOG = timedelta(days=90)
# After this many failures in a row a receiver counts as down, and gets one retry now and then instead of them all.
DOWN_AFTER = 10
PROBE_EVERY = timedelta(seconds=15)
# A work order cannot be told later, so it waits this long for its remedy. That of a sudden step takes about 90 s.
REMEDY_WAIT = timedelta(minutes=5)

PENDING = Delivery.State.PENDING
_senders = threading.BoundedSemaphore(SENDING_AT_ONCE)

# A first attempt waits only for its alarm's earlier messages, in a flood, for an overloaded receiver, or for a remedy.
# A time further ahead than the longest wait, or an attempt in the future, was written before the clock was set back.
# Written out, since building it would cost more than sending.
_NEXT_DUE = """
    SELECT own.* FROM notifications_delivery own JOIN notifications_receiver receiver ON receiver.id = receiver_id
    WHERE receiver_id = %(receiver)s AND state = 'pending'
      AND (type = 'test' OR enabled AND (%(now)s BETWEEN tried_at AND paused_until) IS NOT TRUE)
      AND (tries = 0 AND type <> 'work_order' OR due_at <= %(now)s OR due_at > %(latest)s)
      AND NOT (tries = 0 AND type = 'work_order' AND own.created_at BETWEEN %(patience)s AND %(now)s AND EXISTS (
          SELECT FROM alarms_alarm alarm
          WHERE alarm.id = alarm_id AND active AND kind = %(deviation)s AND details ->> 'remedy' IS NULL
      ))
      AND (tries = 0 OR NOT (failures >= %(down)s AND tried_at BETWEEN %(rested)s AND %(now)s))
      AND (alarm_id IS NULL OR mailbox <> ALL(%(paused)s::text[]) AND own.id = (
          SELECT min(id) FROM notifications_delivery
          WHERE receiver_id = own.receiver_id AND alarm_id = own.alarm_id AND mailbox = own.mailbox
            AND state = 'pending'
      ))
    ORDER BY due_at, own.id LIMIT 1
"""


def dispatch() -> None:
    waiting = Delivery.objects.filter(receiver=OuterRef("pk"), state=PENDING)
    # In any order, so that receivers which hang cannot always take the threads first.
    for receiver_id in Receiver.objects.filter(Exists(waiting)).order_by("?").values_list("pk", flat=True):
        send(DELIVER, "outbox", receiver_id)


def deliver(receiver_id: int) -> None:
    """Send all that is due to one receiver, unless another thread is doing so."""
    if _senders.acquire(blocking=False):  # else the next dispatch comes in a second
        try:
            _deliver(receiver_id)
        finally:
            _senders.release()


def _deliver(receiver_id: int) -> None:
    for_people = Receiver.objects.filter(pk=receiver_id, channel=Receiver.Channel.APPRISE).exists()
    # Looking again after letting go of the lock means that a task which found it held has lost nothing.
    while not leases.stopping.is_set() and _next_due(receiver_id, for_people):
        with exclusively(f"receiver:{receiver_id}") as held:
            if not held:
                return
            while not leases.stopping.is_set() and (delivery := _next_due(receiver_id, for_people)):
                _attempt(floods.group_of(delivery) if for_people else [delivery])


def retry_now(receiver: Receiver) -> None:
    now = timezone.now()
    Receiver.objects.filter(pk=receiver.pk, failures__gte=DOWN_AFTER).update(failures=DOWN_AFTER - 1)
    Receiver.objects.filter(pk=receiver.pk).update(paused_until=None)
    receiver.deliveries.filter(state=PENDING, due_at__gt=now, tries__gt=0, in_doubt=False).update(due_at=now)


def wait_s(tries: int) -> float:
    return min(FIRST_WAIT_S * WAIT_GROWTH ** min(tries - 1, 20), LONGEST_WAIT_S)


def forget_old() -> None:
    old = Delivery.objects.filter(queued_at__lt=timezone.now() - KEEP_LOG).exclude(state=PENDING)
    # An episode that still goes on must not get a second work order.
    old.exclude(type=Delivery.WORK_ORDER, alarm__active=True).only("pk").delete()


def _next_due(receiver_id: int, for_people: bool) -> Delivery | None:
    now = timezone.now()
    paused = [box for box, must_wait in floods.flooded(receiver_id, now).items() if must_wait] if for_people else []
    bounds = {"now": now, "latest": now + timedelta(seconds=LONGEST_WAIT_S), "rested": now - PROBE_EVERY}
    bounds["patience"] = now - REMEDY_WAIT
    chosen = {"receiver": receiver_id, "down": DOWN_AFTER, "paused": paused, "deviation": DEVIATION}
    return next(iter(Delivery.objects.raw(_NEXT_DUE, chosen | bounds)), None)


def _attempt(group: list[Delivery]) -> None:
    """Sends first and records afterwards, so a worker that dies in between causes a repeat and never a loss."""
    first, at, started_s = group[0], timezone.now(), time.monotonic()
    outcome = _send(group)
    duration_ms, now, tries = round(1000 * (time.monotonic() - started_s)), timezone.now(), first.tries + 1
    answer = outcome.answer if len(group) == 1 else f"{outcome.answer} ({len(group)} messages as one)"
    if outcome.delivered:
        change: dict[str, object] = {"state": Delivery.State.DELIVERED}
    else:
        waited_s = max(wait_s(tries) * random.uniform(1 - JITTER, 1), outcome.least_wait_s)
        change = {"due_at": now + timedelta(seconds=waited_s)}
    # One that was given a new mailbox meanwhile is still to be sent there.
    rows = Delivery.objects.filter(pk__in=[member.pk for member in group], mailbox=first.mailbox)
    with transaction.atomic():
        if outcome.attempted:
            _note_health(first.receiver, outcome, now)
        # The receiver may have been deleted meanwhile.
        if rows.update(tries=F("tries") + 1, answer=answer, **change) and outcome.attempted:
            Attempt.objects.create(
                delivery=group[-1], at=at, duration_ms=duration_ms, delivered=outcome.delivered, answer=answer
            )
        if not outcome.delivered:
            rows.filter(Q(type=Delivery.TEST) | Q(queued_at__lt=now - GIVE_UP_AFTER)).update(
                state=Delivery.State.FAILED
            )
        if outcome.gone:
            _switch_off(first.receiver_id)


def _send(group: list[Delivery]) -> SendResult:
    delivery, channel = group[0], group[0].receiver.channel
    if not delivery.receiver.address:
        return SendResult(False, "The address is missing. Enter it again.")
    # Imported here, since only the worker that sends needs HTTP clients.
    try:
        if channel == Receiver.Channel.APPRISE:
            from apps.notifications import mail_and_chat

            return mail_and_chat.send(floods.as_one(group) if len(group) > 1 else delivery)
        from apps.notifications import webhooks, work_orders

        return work_orders.send(delivery) if channel == Receiver.Channel.WORK_ORDER else webhooks.send(delivery)
    except RequestFailed as error:
        return error.result
    except InputError as error:
        return SendResult(False, f"The template does not fit this message. {error}")
    except Exception:
        # Counted as a failure, so that one message cannot stop the others.
        logger.exception("delivery %s could not be sent", delivery.pk)
        return SendResult(False, "An internal fault stopped it. The cause is in the server's log.")


def _note_health(receiver: Receiver, outcome: SendResult, now: datetime) -> None:
    row = Receiver.objects.filter(pk=receiver.pk)
    if outcome.delivered:
        row.update(failures=0, failing_since=None, tried_at=now, answer=outcome.answer, paused_until=None)
        if receiver.failures >= DOWN_AFTER:
            retry_now(receiver)
    else:
        since, until = Coalesce("failing_since", now), now + _pause(receiver, outcome) if outcome.throttled else None
        row.update(
            failures=F("failures") + 1, failing_since=since, tried_at=now, answer=outcome.answer, paused_until=until
        )


def _pause(receiver: Receiver, outcome: SendResult) -> timedelta:
    """Short unless the receiver asks for more, since new alarms wait too."""
    asked = timedelta(seconds=min(outcome.retry_after_s, LONGEST_RETRY_AFTER_S))
    return max(asked, min(timedelta(seconds=wait_s(receiver.failures + 1)), PROBE_EVERY))


def _switch_off(receiver_id: int) -> None:
    if receiver := Receiver.objects.filter(pk=receiver_id, enabled=True).first():
        receiver.enabled, receiver.gone = False, True
        receiver._change_reason = "It answered 410 Gone"  # type: ignore[attr-defined]
        receiver.save(update_fields=["enabled", "gone"])
        receiver.deliveries.filter(state=PENDING).update(state=Delivery.State.FAILED, answer=receiver.answer)
