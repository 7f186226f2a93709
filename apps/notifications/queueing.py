"""Putting messages in the outbox, for the receivers that want them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from django.db.models import Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from apps.alarms.models import Alarm, Event
from apps.common.engine.arrays import to_json
from apps.jobs.routines import wake
from apps.notifications import notices, template_fields
from apps.notifications.audience import Listener, last_told, listeners
from apps.notifications.models import Delivery, Receiver
from apps.plant.models import Site

DISPATCH = "notifications.dispatch"
# An alarm is raised first, and its advice follows within seconds. See also `REMEDY_WAIT` in delivery.py.
WORK_ORDER_WAIT = timedelta(seconds=30)


def enqueue(events: Sequence[Event]) -> None:
    """Add the deliveries of saved events, in the transaction that wrote them."""
    audience = listeners(timezone.now())
    if not audience:
        return
    remembering = [
        own for own in audience if own.receiver.has_rota or own.receiver.channel == Receiver.Channel.WORK_ORDER
    ]
    told = {pair: type for pair, (type, _) in last_told(remembering, {event.alarm_id for event in events}).items()}
    escalations, deliveries = _first_escalations(events), []
    for event in events:
        notice = notices.of_event(event, audience[0].site)
        escalated = escalations.get(event.alarm_id, event.pk + 1) <= event.pk
        for listener in audience:
            pair = listener.receiver.pk, event.alarm_id
            if listener.wants(event, escalated, told.get(pair)):
                deliveries += about(event.alarm, notice, listener)
                told[pair] = notice.type
    post(deliveries)


def about(alarm: Alarm, notice: notices.Notice, listener: Listener) -> list[Delivery]:
    """The deliveries that tell a receiver of an alarm, or that ask it for a work order."""
    due_at = listener.now
    if listener.receiver.channel == Receiver.Channel.WORK_ORDER:
        notice, due_at = (
            replace(notice, id=f"order_{alarm.uid.hex}", type=Delivery.WORK_ORDER),
            due_at + WORK_ORDER_WAIT,
        )
    deliveries = copies(notice, listener.receiver, listener.site)
    for delivery in deliveries:
        delivery.alarm_id, delivery.created_at, delivery.due_at = alarm.pk, listener.now, due_at
    return deliveries


def copies(notice: notices.Notice, receiver: Receiver, site: Site) -> list[Delivery]:
    title, text = notice.wording(receiver.reader, site)
    body = text if receiver.channel == Receiver.Channel.APPRISE else to_json(notice.payload(site)).decode()
    content = {"message_id": notice.id, "type": notice.type, "title": title, "body": body}
    return [Delivery(receiver=receiver, mailbox=mailbox, **content) for mailbox in receiver.mailboxes or [""]]


def post(deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        Delivery.objects.bulk_create(deliveries)
        wake(DISPATCH, "outbox")


def send_test(receiver: Receiver, *, by: str) -> list[Delivery]:
    site = Site.current()
    alarm = template_fields.sample_alarm(site) if receiver.body_template or "{{" in receiver.headers else None
    deliveries = copies(notices.of_test(by, timezone.now(), alarm), receiver, site)
    post(deliveries)
    return deliveries


def resend(deliveries: QuerySet[Delivery]) -> int:
    """Send these again now, under the ids that they had."""
    now = timezone.now()
    Receiver.objects.filter(pk__in=deliveries.values("receiver")).update(paused_until=None)
    count = deliveries.update(state=Delivery.State.PENDING, tries=0, queued_at=now, due_at=now, in_doubt=False)
    wake(DISPATCH, "outbox")
    return count


def give_up(deliveries: QuerySet[Delivery]) -> int:
    """Stop trying these, which lets the later messages of their alarms go."""
    return deliveries.filter(state=Delivery.State.PENDING).update(state=Delivery.State.FAILED)


def readdress(receiver: Receiver, old_mailboxes: Sequence[str]) -> tuple[int, int]:
    """Send what waits for a removed mailbox to the added ones. Gives the number that follow, and that are given up.

    With none added they are given up, since each mailbox that stays has had a copy of its own.
    """
    mailboxes = receiver.mailboxes or [""]
    added = [mailbox for mailbox in mailboxes if mailbox not in (old_mailboxes or [""])]
    stranded = receiver.deliveries.filter(state=Delivery.State.PENDING).exclude(mailbox__in=mailboxes)
    waiting = list(stranded.order_by("id"))
    if not added:
        return 0, stranded.update(state=Delivery.State.FAILED, answer=gettext("Its mailbox was removed."))
    # A mailbox that comes back may have had some of them before.
    earlier = receiver.deliveries.filter(mailbox__in=added, message_id__in={row.message_id for row in waiting})
    resend(earlier.filter(state=Delivery.State.FAILED))
    taken = set(earlier.values_list("message_id", "mailbox"))
    for row in waiting:
        free = [mailbox for mailbox in added if (row.message_id, mailbox) not in taken]
        taken.update((row.message_id, mailbox) for mailbox in free)
        for mailbox in free:
            # The row itself moves to the first, and is copied for the others.
            row.mailbox, row.tries, row.answer = mailbox, 0, ""
            row.save()
            row.pk = None
    stranded.update(
        state=Delivery.State.FAILED, answer=gettext("Its mailbox was replaced, and the new one has a copy.")
    )
    return len({row.message_id for row in waiting}), 0


def _first_escalations(events: Sequence[Event]) -> dict[int, int]:
    escalations = Event.objects.filter(alarm__in={event.alarm_id for event in events}, type=Event.Type.ESCALATED)
    return dict(escalations.values_list("alarm").annotate(Min("id")))
