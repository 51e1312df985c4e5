"""The dashboard's pages."""

from pathlib import Path

import streamlit as st

from grainlib.lab.accounts import has_accounts
from grainlib.ui.assets import STATIC_FOLDER, STATIC_URL
from grainlib.ui.session import current_store, current_user

# Each is a script in pages/, served at /NAME. The first is the home page.
PAGES = {
    "upload": "Upload",
    "segment": "Segment",
    "grain_size": "Grain size",
    "rules": "Rules",
    "phases": "Phases",
    "compare": "Compare",
    "report": "Report",
    "history": "History",
    "train": "Train",
    "evaluate": "Evaluate",
    "admin": "Admin",
    "account": "Account",
}

_FRAME = f"""
    <style>{(STATIC_FOLDER / "page.css").read_text(encoding="utf-8")}</style>
    <script>import("{STATIC_URL}/admitted.js"); import("{STATIC_URL}/refused_files.js")</script>"""


def show_page(pages_folder: Path) -> None:
    """Draw the frame, and run the page that the address names."""
    st.set_page_config(page_icon=str(STATIC_FOLDER / "icon.svg"), layout="wide")
    st.logo(str(STATIC_FOLDER / "logo.svg"), size="medium")
    with st.container(key="frame"):
        st.html(_FRAME, unsafe_allow_javascript=True)
    with st.container(key="signed_in", width="content"):
        if has_accounts(current_store()):
            user = current_user()
            st.text(f"{user.name} · {user.role}")
    pages = [st.Page(pages_folder / f"{name}.py", title=title) for name, title in PAGES.items()]
    st.navigation(pages, position="top").run()
