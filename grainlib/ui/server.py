"""What the web process adds to Streamlit's server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.middleware import Middleware
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from grainlib.lab.supervisor import supervise
from grainlib.store.database import open_store
from grainlib.ui.assets import STATIC_ROUTE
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
    with supervise(open_store()):
        yield
