import pytest
from starlette.requests import HTTPConnection

from grainlib.ui.gate import is_direct_and_local


@pytest.mark.parametrize(
    ("peer", "host", "version", "expected"),
    [
        ("127.0.0.1", "localhost:8501", "1.1", True),
        ("::1", "[::1]:8501", "1.1", True),
        ("::ffff:127.0.0.1", "127.0.0.1", "1.1", True),
        ("192.0.2.7", "localhost:8501", "1.1", False),
        ("::ffff:192.0.2.7", "localhost:8501", "1.1", False),
        ("127.0.0.1", "localhost.example", "1.1", False),
        ("127.0.0.1", "127.0.0.1.example:8501", "1.1", False),
        ("127.0.0.1", "127.0.0.1:8501", "1.0", False),
    ],
)
def test_only_this_machines_own_browser_is_local(peer, host, version, expected):
    scope = {"type": "http", "client": (peer, 1), "http_version": version, "headers": [(b"host", host.encode())]}
    assert is_direct_and_local(HTTPConnection(scope)) is expected
