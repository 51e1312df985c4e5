"""The forms of the Account page."""

import streamlit as st

from grainlib.errors import GrainlibError
from grainlib.lab import accounts
from grainlib.store.records import Role, User
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, sign_out
from grainlib.ui.text import escape

_ROLES = "A viewer looks and downloads; an analyst also uploads, runs and corrects; an approver also approves results."


def first_account(user: User) -> None:
    st.subheader("Share this server")
    st.write(
        "There are no accounts, so grainlib opens only on this machine. Make an admin's account, and from then on "
        "everyone signs in. Start it with `grainlib serve --host 0.0.0.0` to reach it from other machines."
    )
    with st.form("first_account"), showing_errors():
        name, password = st.text_input("Name"), _new_password()
        if st.form_submit_button("Make the account", type="primary"):
            accounts.add_user(current_store(), user, name, _confirmed(password), Role.ADMIN)
            st.success("Done. Sign in to go on.")


def own_account(user: User) -> None:
    st.subheader(escape(user.name))
    st.caption(f"Role: {user.role}")
    if st.button("Sign out"):
        sign_out()
        st.info("Signed out.")
        st.stop()
    with st.form("own_password", clear_on_submit=True), showing_errors():
        old = st.text_input("Present password", type="password", autocomplete="current-password")
        new = _new_password()
        if st.form_submit_button("Change my password"):
            accounts.change_password(current_store(), user, old, _confirmed(new))
            st.success("Changed. Your other sign-ins have ended.")


def team(admin: User) -> None:
    st.subheader("Team")
    st.caption(_ROLES)
    listing = st.container()
    # A new form only after a success: clearing a refused one would put its role back to the default unnoticed.
    added = st.session_state.get("accounts_added", 0)
    with st.form(f"add_user:{added}"), showing_errors():
        with st.container(horizontal=True):
            name = st.text_input("Name")
            role = Role(st.selectbox("Role", [str(role) for role in Role], index=1))
            password = _ask_password("First password")
        if st.form_submit_button("Add the account"):
            accounts.add_user(current_store(), admin, name, password, role)
            st.session_state["accounts_added"] = added + 1
            st.rerun()
    with listing:
        for member in accounts.list_users(current_store()):
            _member(admin, member)


def _member(admin: User, member: User) -> None:
    store, key = current_store(), f"member:{member.id}"

    def set_role() -> None:
        with showing_errors():
            accounts.set_role(store, admin, member.name, st.session_state[key])

    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(member.name, width="stretch")
        st.session_state[key] = member.role
        st.selectbox(
            f"Role of {escape(member.name)}",
            list(Role),
            key=key,
            label_visibility="collapsed",
            width=150,
            on_change=set_role,
        )
        with st.popover("Reset password"), st.form(f"{key}:reset", clear_on_submit=True, border=False):
            password = _ask_password("New password")
            if st.form_submit_button("Reset"):
                with showing_errors():
                    accounts.set_password(store, admin, member.name, password)
                    st.success("Reset. Their sign-ins have ended.")
        with st.popover("Remove"):
            st.write("Their open tabs close. Their name stays on their work.")
            if st.button(f"Remove {escape(member.name)}", key=f"{key}:remove"):
                with showing_errors():
                    accounts.remove_user(store, admin, member.name)
                    st.rerun()


def _ask_password(label: str) -> str:
    hint = f"At least {accounts.MIN_PASSWORD_LENGTH} characters"
    return st.text_input(label, type="password", placeholder=hint, autocomplete="new-password")


def _new_password() -> tuple[str, str]:
    return _ask_password("New password"), _ask_password("New password again")


def _confirmed(typed: tuple[str, str]) -> str:
    if typed[0] != typed[1]:
        raise GrainlibError("The two passwords differ.")
    return typed[0]
