import os
import socket
import sys

import pytest
from starlette.requests import HTTPConnection

from grainlib.ui.locality import is_direct_and_local


def request(peer, host, version="1.1", port=8501):
    headers = [(b"host", host.encode())]
    return HTTPConnection(
        {"type": "http", "client": peer, "server": ("127.0.0.1", port), "http_version": version, "headers": headers}
    )


@pytest.mark.parametrize(
    ("peer", "host", "version", "expected"),
    [
        ("127.0.0.1", "localhost:8501", "1.1", True),
        ("::1", "[::1]:8501", "1.1", True),
        ("::ffff:127.0.0.1", "127.0.0.1:8501", "1.1", True),
        ("192.0.2.7", "localhost:8501", "1.1", False),
        ("::ffff:192.0.2.7", "localhost:8501", "1.1", False),
        ("127.0.0.1", "localhost.example", "1.1", False),
        ("127.0.0.1", "127.0.0.1.example:8501", "1.1", False),
        ("127.0.0.1", "127.0.0.1:8501", "1.0", False),
        ("127.0.0.1", "localhost", "1.1", False),
        ("127.0.0.1", "localhost:8080", "1.1", False),
    ],
)
def test_only_this_machines_own_browser_is_local(peer, host, version, expected):
    assert is_direct_and_local(request((peer, 1), host, version)) is expected


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="opens sockets as other users")
@pytest.mark.parametrize(("uid", "expected"), [(0, True), (1001, True), (33, False), (65534, False)])
def test_a_service_that_sends_just_what_a_browser_would_is_not_local(uid, expected):
    os.seteuid(uid)
    try:
        client = socket.socket()
    finally:
        os.seteuid(0)
    with client, socket.create_server(("127.0.0.1", 0)) as server:
        client.connect(server.getsockname())
        port = server.getsockname()[1]
        assert is_direct_and_local(request(client.getsockname(), f"localhost:{port}", port=port)) is expected
