from collections.abc import Sequence

from apps.alarms.models.alarms import Event


def enqueue(events: Sequence[Event]) -> None:
    """Add the deliveries of saved events, in the transaction that wrote them."""
