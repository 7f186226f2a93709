"""Counts a pass through a file, and lists what it rejected."""

from collections import Counter
from typing import IO, Any

import polars as pl

from apps.common.engine.spreadsheets import csv_chunks
from apps.telemetry.engine.table import Batch, ReadingStream
from apps.telemetry.store import faults

SHOWN_REJECTED = 20


def without_faults(batch: Batch, now_s: float) -> Batch:
    """Moves to the rejected the readings that the store would refuse."""
    readings, rejected = batch.readings, [batch.rejected]
    for reason, rows in faults(readings["time_us"].to_numpy() / 1e6, readings["value"].to_numpy(), now_s).items():
        if rows.any():
            faulty = batch.readings.filter(rows).join(readings, on=["line", "sensor"], how="semi")
            readings = readings.join(faulty, on=["line", "sensor"], how="anti", maintain_order="left")
            rejected.append(
                faulty.select("line", "sensor", text=pl.col("value").cast(pl.String), reason=pl.lit(reason))
            )
    return Batch(readings, pl.concat(rejected).sort("line", maintain_order=True), batch.rows, batch.progress)


class Tally:
    def __init__(self, stream: ReadingStream, listing: IO[bytes] | None = None) -> None:
        self._stream, self._listing = stream, listing
        self.rows = self.readings = 0
        self.reasons: Counter[str] = Counter()
        self.first_rejected: list[tuple[int, str, str, str]] = []

    def add(self, batch: Batch) -> None:
        self.rows += batch.rows
        self.readings += batch.readings.height
        names = [*self._stream.names, ""]  # a whole row has the index -1
        rejected = [(line, names[at], text, reason) for line, at, text, reason in batch.rejected.iter_rows()]
        if self._listing and rejected:
            header, *chunks = csv_chunks(("line", "column", "text", "reason"), rejected)
            self._listing.write(("" if self.reasons else "\ufeff" + header).encode() + "".join(chunks).encode())
        self.reasons.update(reason for *_, reason in rejected)
        self.first_rejected += rejected[: SHOWN_REJECTED - len(self.first_rejected)]

    def report(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "readings": self.readings,
            "rejected": self.reasons.total(),
            "reasons": self.reasons.most_common(),
            "first_rejected": self.first_rejected,
            "notes": self._stream.notes(),
        }
