"""What to read, and what was read."""

import contextlib
import math
import os
import ssl
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module

from apps.common.engine.addresses import resolve_allowed
from apps.common.engine.errors import InputError
from apps.common.engine.tls import client_context

TICK_S = 0.25
TIMEOUT_S = 4
FASTEST_POLL_S = 0.1


@dataclass(frozen=True)
class Endpoint:
    protocol: str
    host: str
    port: int
    # "none", "tls", or the name of an OPC UA policy.
    security: str = "none"
    path: str = ""
    unit_id: int = 1
    username: str = ""
    password: str = field(default="", repr=False)
    trusted_certificate: str = ""
    client_certificate: str = ""
    client_key: str = field(default="", repr=False)
    source_times: bool = True

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def tls(self) -> ssl.SSLContext:
        return client_context(self.trusted_certificate, self.client_certificate, self.client_key)


@dataclass(frozen=True)
class Tag:
    sensor_id: int
    # A topic, a node id or a register's number.
    address: str
    period_s: float = 1
    scale: float = 1
    offset: float = 0
    value_path: str = ""
    time_path: str = ""
    quality_path: str = ""
    table: str = "holding"
    data_type: str = "float32"
    byte_order: str = "ABCD"

    def scaled(self, number: float) -> float:
        return number * self.scale + self.offset

    def sample(self, time_s: float, raw: object, shown: str = "") -> "Sample":
        shown = shown or excerpt(raw)
        try:
            number = float(raw)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            return self.fault(f"{excerpt(raw)} is not a number", shown)
        if not math.isfinite(number):
            return self.fault("the value is not a finite number", shown)
        return Sample(self.sensor_id, shown, time_s, self.scaled(number))

    def fault(self, cause: str, shown: str = "") -> "Sample":
        return Sample(self.sensor_id, shown, fault=cause)


@dataclass(frozen=True)
class Sample:
    """A scaled value, or the reason why there is none."""

    sensor_id: int
    raw: str
    time_s: float = math.nan
    value: float = math.nan
    fault: str = ""


Batches = Generator[list[Sample], None, None]


def read(endpoint: Endpoint, tags: Sequence[Tag]) -> Batches:
    """Loads only the client that this endpoint needs."""
    with explained(endpoint):
        resolve_allowed(endpoint.host)
        yield from import_module(f"{__package__}.{endpoint.protocol}").read(endpoint, tags)


@contextlib.contextmanager
def explained(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise InputError(f"the certificate of {endpoint} is not trusted ({error.verify_message})") from error
    except ssl.SSLError as error:
        raise InputError(f"TLS with {endpoint} failed ({error.reason})") from error
    except TimeoutError as error:
        raise InputError(f"{endpoint} does not answer") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or "connection lost"
        raise InputError(f"{endpoint} cannot be reached ({cause.lower()})") from error


def excerpt(value: object, length: int = 60) -> str:
    """Text from a device, made fit for a message."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[: length + 1]).strip()
    return (text[:length] + "…" if len(text) > length else text) or "an empty value"


class Schedule:
    """Says which tags to poll. A late poll is skipped, not made up for."""

    def __init__(self, tags: Sequence[Tag]) -> None:
        self._due_s = dict.fromkeys(tags, time.monotonic())

    def take_due(self) -> list[Tag]:
        now_s = time.monotonic()
        due = [tag for tag, due_s in self._due_s.items() if due_s <= now_s]
        for tag in due:
            period_s = max(tag.period_s, FASTEST_POLL_S)
            self._due_s[tag] += period_s * (1 + (now_s - self._due_s[tag]) // period_s)
        return due

    def pause_s(self) -> float:
        return min(max(min(self._due_s.values(), default=math.inf) - time.monotonic(), 0), TICK_S)
