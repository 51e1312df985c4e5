"""The gate, on a real server that is started with `streamlit run`."""

from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from grainlib.lab import accounts, revisions
from grainlib.lab.access import operator
from grainlib.store.records import Role
from tests.browser.driving import Server, Viewer, metric, settle, sign_in
from tests.lab.fixtures import add_sample, add_segmented_field

pytestmark = pytest.mark.browser

PASSWORD = "only for this test"
PATHS = ["/", "/history", "/favicon.png", "/media/a.png", "/_stcore/host-config", "/_stcore/metrics", "/admitted"]
PATHS += ["/tiles/a/picture/0/0/0", "/_stcore/upload_file/a/b", "/_stcore/health/../host-config"]
SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def shared(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("shared"), Path(__file__).parents[2] / "streamlit_app.py") as server:
        accounts.add_user(server.store, operator(), "admin", PASSWORD, Role.ADMIN)
        yield server


def post_sign_in(server, name, password=PASSWORD, path="/login", headers=None):
    return server.request(path, headers, "POST", urlencode({"name": name, "password": password}))


@pytest.mark.parametrize(
    "headers",
    [{"Host": "lab.example"}, {"Host": "localhost"}, {"X-Forwarded-For": "::1"}, {"Forwarded": "for=_a"}, {"Via": "a"}],
)
def test_with_no_accounts_a_forwarded_or_misaddressed_request_is_told_what_to_do(server, headers):
    assert server.request("/").status == 200 and server.request("/_stcore/stream", SOCKET).status == 101
    for path in [*PATHS, "/login"]:
        response = server.request(path, headers)
        assert response.status == 403 and "grainlib user add" in response.text
    assert server.request("/_stcore/stream", SOCKET | headers).status == 403
    assert server.request("/_stcore/health", headers).status == 200


def test_another_sites_page_cannot_open_the_socket(server):
    assert server.request("/_stcore/stream", SOCKET | {"Origin": "http://localhost:1"}).status == 403


def test_with_accounts_only_the_health_check_is_open_even_on_this_machine(shared):
    for cookie in ({}, {"Cookie": "grainlib_session=wrong"}):
        assert {shared.request(path, cookie).status for path in PATHS} == {401}
        assert shared.request("/_stcore/upload_file/a/b", cookie, "PUT", "x").status == 401
        assert shared.request("/_stcore/stream", SOCKET | cookie).status == 403
    assert shared.request("/_stcore/health").status == 200


def test_signing_in_through_a_tls_proxy(shared):
    proxy = {"Host": "lab.example", "Origin": "https://lab.example", "X-Forwarded-For": "192.0.2.7"}
    refused = post_sign_in(shared, "<b>", headers=proxy)
    assert refused.status == 401 and "<b>" not in refused.text and not refused.getheader("Set-Cookie")
    response = post_sign_in(shared, "admin", path="/login?next=//elsewhere.example", headers=proxy)
    cookie, *attributes = response.getheader("Set-Cookie").split("; ")
    assert response.getheader("Location") == "/"
    assert {"Secure", "HttpOnly", "SameSite=lax", "Max-Age=43200"} <= set(attributes)
    assert shared.request("/_stcore/stream", SOCKET | proxy | {"Cookie": cookie}).status == 101


def test_a_deep_link_roles_removal_and_sign_out(new_tab, shared):
    store = shared.store
    sample = add_sample(store, operator())
    field_id = add_segmented_field(store, operator(), sample).field_id
    admin, member = new_tab(shared), new_tab(shared)
    admin.goto("/account")
    sign_in(admin, "admin", PASSWORD)
    admin.get_by_role("textbox", name="Name").fill("Ünal 李")
    admin.get_by_role("textbox", name="First password").fill(PASSWORD)
    admin.get_by_role("button", name="Add the account").click()
    admin.get_by_text("Ünal 李", exact=True).wait_for()

    member.goto(f"/grain_size?sample={sample.id}")
    sign_in(member, "Ünal 李", PASSWORD)
    viewer = Viewer(member)
    viewer.press("Delete")
    viewer.click(100, 100)
    expect(metric(member, "Grains")).to_have_text("191.0")
    assert revisions.current_revision(store, field_id).created_by == "Ünal 李"

    settle(member)
    accounts.set_role(store, operator(), "Ünal 李", Role.VIEWER)
    viewer.click(140, 100)
    expect(viewer.root.get_by_role("alert")).to_contain_text("needs the analyst role")
    expect(member.get_by_role("button", name="Merge")).to_have_count(0)

    # The server must end the socket itself, whatever the tab's own script does.
    sockets = []
    member.route("**/admitted", lambda route: route.abort())
    member.on("websocket", lambda socket: sockets.append(socket))
    member.reload()
    Viewer(member)
    with sockets[0].expect_event("close"):
        accounts.remove_user(store, operator(), "Ünal 李")
    member.unroute("**/admitted")
    member.wait_for_url("**/login?*")

    other_tab = admin.context.new_page()
    other_tab.goto("/history")
    settle(other_tab)
    admin.get_by_role("button", name="Sign out").click()
    for tab in (admin, other_tab):
        tab.wait_for_url("**/login?*")
