"""Putting messages in the outbox, for the receivers that want them."""

from collections.abc import Sequence

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from apps.alarms.models.alarms import Event, Severity
from apps.alarms.models.outbox import Delivery, Receiver
from apps.alarms.outbox import messages
from apps.common.engine.encoding import to_json
from apps.jobs.routines import wake
from apps.plant.models import Site

DISPATCH = "alarms.dispatch"


def enqueue(events: Sequence[Event]) -> None:
    """Add the deliveries of saved events, in the transaction that wrote them."""
    chosen = ArrayAgg("conveyors", filter=Q(conveyors__isnull=False), default=[])
    listening = Receiver.objects.filter(enabled=True, alarms=True).defer("address", "signing_key", "authorization")
    receivers = list(listening.annotate(conveyor_ids=chosen))
    if not receivers:
        return
    site, escalations = Site.current(), _first_escalations(events)
    deliveries = []
    for event in events:
        message = messages.of_event(event, site)
        escalated = escalations.get(event.alarm_id, event.pk + 1) <= event.pk
        for receiver in receivers:
            if _wants(receiver, event, escalated) and _covers(receiver.conveyor_ids, event.alarm.conveyor_ids):
                deliveries += copies(message, receiver, site, event.alarm_id)
    post(deliveries)


def copies(message: messages.Message, receiver: Receiver, site: Site, alarm_id: int | None = None) -> list[Delivery]:
    body = to_json(message.payload(site)).decode() if receiver.channel == Receiver.Channel.WEBHOOK else message.text
    content = {"message_id": message.id, "type": message.type, "title": message.subject(site), "body": body}
    mailboxes = receiver.mailboxes or [""]
    return [Delivery(receiver=receiver, mailbox=mailbox, alarm_id=alarm_id, **content) for mailbox in mailboxes]


def post(deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        Delivery.objects.bulk_create(deliveries)
        wake(DISPATCH, "outbox")


def send_test(receiver: Receiver, *, by: str) -> list[Delivery]:
    deliveries = copies(messages.of_test(by, timezone.now()), receiver, Site.current())
    post(deliveries)
    return deliveries


def resend(deliveries: QuerySet[Delivery]) -> int:
    """Send these again now, under the ids that they had."""
    now = timezone.now()
    count = deliveries.update(state=Delivery.State.PENDING, tries=0, queued_at=now, due_at=now)
    wake(DISPATCH, "outbox")
    return count


def give_up(deliveries: QuerySet[Delivery]) -> int:
    """Stop trying these, which lets the later messages of their alarms go."""
    return deliveries.filter(state=Delivery.State.PENDING).update(state=Delivery.State.FAILED)


def _wants(receiver: Receiver, event: Event, escalated: bool) -> bool:
    # Judged by the episode's worst, so that whoever heard of an alarm also hears that it eased and cleared.
    return (
        (event.notify or receiver.channel == Receiver.Channel.WEBHOOK)
        and receiver.least_severity in (Severity.WARNING, event.snapshot["worst_severity"])
        and (not receiver.kinds or event.snapshot["kind"] in receiver.kinds)
        and (escalated or not receiver.only_escalations)
    )


def _covers(chosen: list[int], affected: list[int]) -> bool:
    """An alarm that belongs to no conveyor is everybody's."""
    return not chosen or not affected or not set(affected).isdisjoint(chosen)


def _first_escalations(events: Sequence[Event]) -> dict[int, int]:
    escalations = Event.objects.filter(alarm__in={event.alarm_id for event in events}, type=Event.Type.ESCALATED)
    return dict(escalations.values_list("alarm").annotate(Min("id")))
