"""Which network addresses Beltsite may call."""

import ipaddress
import socket

from apps.common.engine.errors import InputError


def resolve_allowed(host: str) -> list[str]:
    """The addresses of a host. Raises OSError if it has none.

    Private networks are allowed, since plant equipment lives there. Link-local addresses are refused, since cloud
    machines keep their credentials there.
    """
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except ValueError as error:
        raise InputError(f"{host!r} is not a host name") from error
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for text in addresses:
        address = ipaddress.ip_address(text)
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_link_local or address.is_multicast or address.is_unspecified:
            raise InputError(f"{host} is a link-local, multicast or unspecified address, which Beltsite never calls")
    return addresses
