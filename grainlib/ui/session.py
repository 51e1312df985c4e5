"""The store, and who is using this tab."""

import streamlit as st

from grainlib.lab import accounts
from grainlib.lab.access import NotAllowedError, local_user
from grainlib.store.database import Store, open_store
from grainlib.store.records import Role, User
from grainlib.ui.sign_in import COOKIE


def current_store() -> Store:
    return open_store()


def current_user() -> User:
    """Looked up afresh each time: a tab's cookie is read only once, when it connects."""
    store = current_store()
    if not accounts.has_accounts(store):
        return local_user()
    user = accounts.user_of(store, st.context.cookies.get(COOKIE))
    if user is None:
        raise NotAllowedError("You are not signed in. Reload the page to sign in.")
    return user


def may(role: Role = Role.ANALYST) -> bool:
    """Whether to offer a control. `grainlib.lab` checks again when it is used."""
    return current_user().may(role)


def sign_out() -> None:
    accounts.sign_out(current_store(), st.context.cookies.get(COOKIE, ""))
