"""The dashboard. Start it with `grainlib serve` or `streamlit run streamlit_app.py`."""

from pathlib import Path

import streamlit as st

from grainlib.ui import server
from grainlib.ui.navigation import show_page
from grainlib.ui.problems import show_uncaught
from grainlib.ui.settings import apply_settings


def main() -> None:
    show_page(Path(__file__).with_name("pages"))


apply_settings()
app = st.App(
    main, routes=server.ROUTES, middleware=server.MIDDLEWARE, lifespan=server.lifespan, on_script_error=show_uncaught
)
