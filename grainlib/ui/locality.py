"""Telling this machine's own browser from a proxy on it, which is a local peer too.

A relay that a person runs, and that passes on exactly what a local browser would send, cannot be told from one.
"""

import ipaddress
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache, cached
from starlette.requests import HTTPConnection

_LOCAL_HOST = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::(\d{1,5}))?", re.IGNORECASE)
_PROXY_HEADER = re.compile(r"forwarded|via|x-forwarded-.*|.*-ip")
_FIRST_PERSONS_UID, _NOBODY_UID = 1000, 65534
_ESTABLISHED = "01"


def is_direct_and_local(connection: HTTPConnection) -> bool:
    # A proxy that adds no header of its own often speaks HTTP/1.0, which no browser does.
    if connection.scope.get("http_version") == "1.0" or any(map(_PROXY_HEADER.fullmatch, connection.headers)):
        return False
    # A browser names the address that it connected to. A foreign name may have been rebound to this machine.
    host = _LOCAL_HOST.fullmatch(connection.headers.get("host", ""))
    if connection.client is None or host is None or int(host[1] or 80) != connection.scope["server"][1]:
        return False
    peer = ipaddress.ip_address(connection.client.host)
    if not (getattr(peer, "ipv4_mapped", None) or peer).is_loopback:
        return False
    return not _is_from_a_service(connection.scope["client"], connection.scope["server"][1])


# The server makes one `peer` for each connection, so a later one from the same port is looked up afresh.
@cached(LRUCache(256), key=lambda peer, _: (id(peer), peer), lock=threading.Lock())
def _is_from_a_service(peer: tuple[str, int], port: int) -> bool:
    """Whether a system account, such as nginx's, holds the connection's other end. Only Linux says.

    Root is not counted: it relays a Windows browser's requests into WSL.
    """
    ends = re.compile(rf":{peer[1]:04X} \w+:{port:04X} {_ESTABLISHED} \S+ \S+ \S+ +(\d+)")
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            if owners := set(map(int, ends.findall(Path("/proc/net", table).read_text()))):
                return any(uid < _FIRST_PERSONS_UID or uid == _NOBODY_UID for uid in owners - {0, os.geteuid()})
    return False
