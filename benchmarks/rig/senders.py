"""Gateways that post every sensor's reading once a second, and send again whatever was not acknowledged."""

import asyncio
import itertools
import time
from datetime import UTC, datetime

import httpx
import orjson

from benchmarks.rig.plant import SECTIONS_EACH

MOST_SECONDS_AT_ONCE = 15


class Senders:
    def __init__(self, api, signals, count):
        self.api, self.signals = api, signals
        # Added to this machine's clock, to follow a site whose clock was stepped.
        self.offset_s = 0
        self.failures = 0
        conveyors = [number // SECTIONS_EACH for number in range(signals.sections)] + 2 * [*range(signals.conveyors)]
        count = min(count, signals.conveyors)
        sent = [at for at in range(len(conveyors)) if at != signals.filmed]
        self.shares = [[at for at in sent if conveyors[at] % count == number] for number in range(count)]
        # For each gateway, the times of its readings, and of those that the site has acknowledged.
        self.taken = [[] for _ in self.shares]
        self.acknowledged = [[] for _ in self.shares]

    async def run(self, from_s):
        """Starts with the seconds since `from_s`, so that the history has no gap."""
        async with asyncio.TaskGroup() as group:
            for number in range(len(self.shares)):
                waiting = asyncio.Queue()
                group.create_task(self._measure(number, from_s + number / len(self.shares), waiting))
                group.create_task(self._send(number, waiting))

    async def _measure(self, number, first_s, waiting):
        # A reading carries the time at which it was due, so a slow site cannot hide by slowing its senders.
        for due_s in itertools.count(first_s):
            await asyncio.sleep(due_s - time.time())
            time_s = round(due_s + self.offset_s, 3)
            stamp, values = datetime.fromtimestamp(time_s, UTC).isoformat(), self.signals.at(time_s).tolist()
            rows = [
                {"sensor": self.signals.codes[at], "time": stamp, "value": values[at]} for at in self.shares[number]
            ]
            self.taken[number].append(time_s)
            waiting.put_nowait((time_s, rows))

    async def _send(self, number, waiting):
        while True:
            batch = [await waiting.get()]
            batch += [waiting.get_nowait() for _ in range(min(waiting.qsize(), MOST_SECONDS_AT_ONCE))]
            body = orjson.dumps([row for _, rows in batch for row in rows])
            while (status := await self._post(body)) is None:
                self.failures += 1
                await asyncio.sleep(0.5)
            # 207 refuses rows for good, as when they were stamped just before the clock was set back.
            if status != 207:
                self.acknowledged[number] += [time_s for time_s, _ in batch]

    async def _post(self, body):
        try:
            answer = await self.api.post("readings/", content=body, headers={"Content-Type": "application/json"})
        except httpx.TransportError:
            return None
        return None if answer.is_server_error else answer.raise_for_status().status_code
