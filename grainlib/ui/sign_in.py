"""The pages that are served without Streamlit: the sign-in form, and refusals."""

import html
import re
from string import Template
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from grainlib.errors import GrainlibError
from grainlib.lab import accounts
from grainlib.store.database import open_store
from grainlib.ui.assets import STATIC_FOLDER

COOKIE = "grainlib_session"
SIGN_IN_PATH = "/login"

_MAX_FORM_BYTES = 4096
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_PAGE = Template((STATIC_FOLDER / "plain_page.html").read_text(encoding="utf-8"))
_LOGO = (STATIC_FOLDER / "logo.svg").read_text(encoding="utf-8")


def plain_page(title: str, body_html: str, status: int) -> HTMLResponse:
    page = _PAGE.substitute(title=title, logo=_LOGO, body=body_html)
    return HTMLResponse(page, status, headers={"Cache-Control": "no-store"})


async def sign_in_page(request: Request) -> Response:
    if request.method != "POST":
        return _form()
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            return _form("That is too long for a name and a password.", status=413)
    form = dict(parse_qsl(body.decode(errors="replace")))
    name = form.get("name", "")
    try:
        token = await run_in_threadpool(accounts.sign_in, open_store(), name, form.get("password", ""))
    except GrainlibError as error:
        return _form(str(error), name, status=401)

    destination = request.query_params.get("next", "/")
    response = RedirectResponse(destination if _OWN_ADDRESS.fullmatch(destination) else "/", 303)
    # Behind a proxy the request arrives as plain HTTP; the browser's Origin tells the truth.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(COOKIE, token, int(accounts.SESSION_LIFETIME.total_seconds()), secure=secure, httponly=True)
    return response


def _form(problem: str = "", name: str = "", status: int = 200) -> HTMLResponse:
    body = f"""
        <form method="post">
          <label>Name <input name="name" value="{html.escape(name)}" autocomplete="username" required autofocus></label>
          <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
          <p role="alert">{html.escape(problem)}</p>
          <button>Sign in</button>
        </form>"""
    return plain_page("Sign in", body, status)
