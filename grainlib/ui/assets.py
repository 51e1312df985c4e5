"""The dashboard's own scripts and styles."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

STATIC_FOLDER = Path(__file__).with_name("static")

_digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(STATIC_FOLDER.rglob("*.*"))))
STATIC_URL = f"/ui/{_digest.hexdigest()[:12]}"
"""It changes with the files, so no browser runs an old script against a new server."""

STATIC_ROUTE = Mount(STATIC_URL, StaticFiles(directory=STATIC_FOLDER))


def component(name: str) -> Callable[..., Any]:
    """The element that the folder `name` draws, with the script and the style sheet of that name."""
    script = f'location.origin + "{STATIC_URL}/{name}/{name}.js"'
    return st.components.v2.component(
        f"grainlib_{name}",
        css=(STATIC_FOLDER / name / f"{name}.css").read_text(encoding="utf-8"),
        js=f"const entry = await import({script});\nexport default entry.default;",
    )
