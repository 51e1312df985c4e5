"""What the server is doing: its workers and jobs, and for an admin, the changes to accounts, samples and the bin."""

import streamlit as st

from grainlib.store.records import Role
from grainlib.ui import admin
from grainlib.ui.session import may

jobs, server = st.columns([3, 2], gap="large")
with jobs:
    admin.show_jobs()
with server:
    admin.show_workers()
if may(Role.ADMIN):
    admin.show_changes()
    with st.container(horizontal=True):
        st.page_link("pages/account.py", label="Users and roles", icon=":material/group:")
        st.page_link("pages/history.py", label="The bin", icon=":material/delete:", query_params={"list": "Bin"})
