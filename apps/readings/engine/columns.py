"""One sensor's readings, or its rollups, as columns in time order. Times are whole epoch microseconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from apps.common.engine.arrays import Bools, Floats, Ints

US = 1_000_000
POSTGRES_EPOCH_S = 946_684_800
LATEST_US = 7_258_118_400 * US  # the year 2200; until then a float of seconds holds every microsecond
# A reading's `source` is its import's id, or 0, times IMPORT, plus these two flags.
LIVE, SUPERSEDED, IMPORT = 1, 2, 4


def to_us(time_s: ArrayLike) -> Ints:
    """Epoch seconds in microseconds, from 1970 to 2200, rounded as PostgreSQL's to_timestamp does."""
    since_s = np.minimum(np.maximum(np.asarray(time_s, float), 0), LATEST_US / US) - POSTGRES_EPOCH_S
    return np.rint(since_s * US).astype(np.int64) + POSTGRES_EPOCH_S * US


def month_us(time_us: ArrayLike, later: int = 0) -> Ints:
    """The start of each time's month in UTC, or of the month so many `later`."""
    months = np.asarray(time_us, np.int64).astype("datetime64[us]").astype("datetime64[M]")
    return (months + later).astype("datetime64[us]").astype(np.int64)


def run_starts(numbers: Ints) -> Ints:
    """Where each run of equal numbers begins."""
    return np.concatenate(([len(numbers) > 0], numbers[1:] != numbers[:-1])).nonzero()[0]


@dataclass
class Columns:
    time_us: Ints

    def __len__(self) -> int:
        return len(self.time_us)

    def __getitem__(self, rows: slice | Bools | Ints) -> Self:
        return type(self)(*[column[rows] for column in vars(self).values()])

    def arrays(self) -> list[NDArray[Any]]:
        return list(vars(self).values())

    @property
    def time_s(self) -> Floats:
        return self.time_us / US

    def within(self, first_us: int, last_us: int) -> Self:
        """Both ends are included."""
        return self[self.time_us.searchsorted(first_us) : self.time_us.searchsorted(last_us, "right")]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One part after the other. There must be a part."""
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """In time order. Of equal times, that of the earlier part comes first."""
        filled = [part for part in parts if len(part)]
        whole = cls.joined(filled or parts[:1])
        if len(whole) < 2:
            return whole
        in_order = (whole.time_us[1:] >= whole.time_us[:-1]).all()
        return whole if in_order else whole[whole.time_us.argsort(kind="stable")]

    def one_per_time(self) -> Self:
        return self[np.diff(self.time_us, prepend=-1) > 0]


@dataclass
class ReadingColumns(Columns):
    value: Floats
    source: Ints

    @property
    def live(self) -> Bools:
        return self.source & LIVE > 0

    @property
    def superseded(self) -> Bools:
        return self.source & SUPERSEDED > 0

    @property
    def import_id(self) -> Ints:
        """0 for a reading that the sensor itself sent."""
        return self.source // IMPORT

    def as_totals(self) -> "TotalColumns":
        return TotalColumns(self.time_us, np.ones(len(self), np.int64), self.value, self.value, self.value)


@dataclass
class TotalColumns(Columns):
    count: Ints
    total: Floats
    minimum: Floats
    maximum: Floats

    def added_by(self, buckets: Ints) -> Self:
        """One row for each run of equal `buckets`, with the time of its first."""
        return self.added_from(run_starts(buckets))

    def added_from(self, starts: Ints) -> Self:
        if len(starts) == len(self):
            return self
        return type(self)(
            self.time_us[starts],
            np.add.reduceat(self.count, starts),
            np.add.reduceat(self.total, starts),
            np.minimum.reduceat(self.minimum, starts),
            np.maximum.reduceat(self.maximum, starts),
        )

    def one_per_time(self) -> Self:
        return self.added_by(self.time_us)
