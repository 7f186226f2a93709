"""Engines count in epoch seconds; the database and people use datetimes."""

from datetime import UTC, datetime


def at(epoch_s: float) -> datetime:
    return datetime.fromtimestamp(epoch_s, UTC)
