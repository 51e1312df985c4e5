"""Who is served. One middleware stands before every route and the WebSocket, however the server was started.

With no accounts, only a direct request from this machine passes. With any, every request needs a sign-in.
"""

import asyncio
from contextlib import suppress
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grainlib.errors import GrainlibError
from grainlib.lab import accounts
from grainlib.store.database import open_store
from grainlib.ui.locality import is_direct_and_local
from grainlib.ui.sign_in import COOKIE, SIGN_IN_PATH, plain_page, sign_in_page

HEALTH_PATH = "/_stcore/health"

_RECHECK_S = 1.0
_POLICY_VIOLATION = 1008
_CONTENT_POLICY = "frame-ancestors 'self'; img-src 'self' data: blob:"

_CLOSED = """
    <p>It has no accounts yet, so it opens only in a browser on the server itself, at <code>localhost</code>.</p>
    <p>To share it, run this on the server, then reload this page and sign in:</p>
    <pre>grainlib user add NAME --role admin</pre>"""
_FOREIGN = """
    <p>This request came from a page at another address. If a proxy stands in front of grainlib, have it pass on the
    browser's <code>Host</code> header, port included.</p>"""


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (scope["type"] == "http" and scope["path"] == HEALTH_PATH):
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        refusal = await run_in_threadpool(_refusal, connection)
        if scope["type"] == "websocket":
            if refusal:
                return await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
            return await self._serve_while_admitted(connection, receive, send)
        if scope["path"] == SIGN_IN_PATH and (refusal is None or refusal.status_code in (303, 401)):
            is_needed = refusal or scope["method"] == "POST"
            refusal = await sign_in_page(Request(scope, receive)) if is_needed else RedirectResponse("/", 303)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _CONTENT_POLICY
                if scope["path"].startswith("/media/"):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        return await (refusal or self.app)(scope, receive, send_guarded)

    async def _serve_while_admitted(self, connection: HTTPConnection, receive: Receive, send: Send) -> None:
        """Close an open tab's socket once its sign-in ends."""

        async def watch() -> None:
            await asyncio.sleep(_RECHECK_S)
            with suppress(Exception):  # A check that fails must not leave the socket open and unwatched.
                while not await run_in_threadpool(_refusal, connection):
                    await asyncio.sleep(_RECHECK_S)
            await send({"type": "websocket.close", "code": _POLICY_VIOLATION})

        watcher = asyncio.create_task(watch())
        try:
            await self.app(connection.scope, receive, send)
        finally:
            watcher.cancel()


def _refusal(connection: HTTPConnection) -> Response | None:
    try:
        has_accounts = accounts.has_accounts(open_store())
        user = accounts.user_of(open_store(), connection.cookies.get(COOKIE))
    except GrainlibError:
        return plain_page("The store cannot be reached", "<p>Try again in a moment.</p>", 503)
    if not has_accounts and not is_direct_and_local(connection):
        return plain_page("This server is not shared yet", _CLOSED, 403)
    origin = connection.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != connection.headers.get("host"):
        return plain_page("Refused", _FOREIGN, 403)
    if not has_accounts or user:
        return None
    if "text/html" in connection.headers.get("accept", ""):
        asked_for = f"{connection.scope['path']}?{connection.scope['query_string'].decode('latin-1')}".rstrip("?")
        return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'next': asked_for})}", 303)
    return PlainTextResponse("Sign in first.", 401)
