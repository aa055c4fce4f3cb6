"""Keeping the links in a provider's replies from leading into this server's private network."""

import ipaddress
import socket
from collections.abc import Callable
from typing import Any

import httpx

from scoring.base.http import ServiceError

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(text: str) -> bool:
    """Whether an IP address is on the public internet, also when an IPv6 address wraps an IPv4 one."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64 or address.ipv4_mapped:
            address = ipaddress.IPv4Address(address.packed[-4:])
        elif address.is_site_local or address.sixtofour:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def require_public(url: httpx.URL) -> Callable[[str, dict[str, Any]], None]:
    """Refuse a URL whose host resolves to a private address.

    Return an httpx trace hook that checks the connection too, since a name may resolve differently next time.
    """
    host = url.raw_host.decode()
    refusal = ServiceError(f"The source pointed to {host}, a private address, which is not followed.")
    try:
        found = socket.getaddrinfo(host, url.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise httpx.ConnectError("The name does not resolve") from None
    if not all(is_public(str(entry[4][0])) for entry in found):
        raise refusal
    direct = True  # False when the connection goes to the operator's proxy

    def check_connection(event: str, details: dict[str, Any]) -> None:
        nonlocal direct
        if event == "connection.connect_tcp.started":
            direct = details["host"] == host
        elif event == "connection.connect_tcp.complete" and direct:
            stream = details["return_value"]
            if not is_public(stream.get_extra_info("server_addr")[0]):
                stream.close()
                raise refusal

    return check_connection
