"""One's own account, and for an admin, everyone's."""

import streamlit as st

from grainlib.lab import accounts
from grainlib.store.records import Role
from grainlib.ui import account_forms
from grainlib.ui.session import current_store, current_user

user = current_user()
own, team = st.columns([1, 2], gap="large")
if accounts.has_accounts(current_store()):
    with own:
        account_forms.own_account(user)
    if user.may(Role.ADMIN):
        with team:
            account_forms.team(user)
else:
    with own:
        account_forms.first_account(user)
