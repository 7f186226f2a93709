"""Engines count in epoch seconds; the database and people use datetimes."""

from datetime import UTC, datetime

# Tonnes, time beyond a level and the forecast's record are all kept by this, so that a report can add them up.
QUARTER_S = 900


def at(epoch_s: float) -> datetime:
    return datetime.fromtimestamp(epoch_s, UTC)
