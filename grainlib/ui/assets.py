"""The dashboard's own scripts and styles."""

import hashlib
from pathlib import Path

from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

STATIC_FOLDER = Path(__file__).with_name("static")

_digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(STATIC_FOLDER.rglob("*.*"))))
STATIC_URL = f"/ui/{_digest.hexdigest()[:12]}"
"""It changes with the files, so no browser runs an old script against a new server."""

STATIC_ROUTE = Mount(STATIC_URL, StaticFiles(directory=STATIC_FOLDER))
