"""What the web process adds to Streamlit's server."""

import importlib
import os
import pkgutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.middleware import Middleware
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from grainlib.errors import GrainlibError
from grainlib.lab.supervisor import supervise
from grainlib.store.database import open_store
from grainlib.ui.assets import STATIC_FOLDER, STATIC_ROUTE
from grainlib.ui.gate import Gate
from grainlib.ui.viewer.tiles import TILE_ROUTE

ROUTES = [
    STATIC_ROUTE,
    TILE_ROUTE,
    # An open tab asks this now and then, and leaves for the sign-in form once the gate refuses.
    Route("/admitted", lambda _: Response(status_code=204)),
    # Streamlit knows its home page only as /.
    Route("/upload", lambda request: RedirectResponse(f"/?{request.url.query}")),
]
MIDDLEWARE = [Middleware(Gate)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    try:
        store = open_store()
    except (GrainlibError, OSError) as error:  # Under `streamlit run`, anything raised here is shown as a traceback.
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    with supervise(store):
        _import_for_pages()
        yield


def _import_for_pages() -> None:
    """Now, so that no visitor waits for it, and two first visits never see a module half imported."""
    ui_modules = pkgutil.walk_packages([str(STATIC_FOLDER.parent)], "grainlib.ui.")
    for name in ["pandas", "pyarrow", *(module.name for module in ui_modules)]:
        importlib.import_module(name)
