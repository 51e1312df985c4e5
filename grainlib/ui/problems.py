"""Show users what went wrong."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from grainlib.errors import GrainlibError
from grainlib.ui.text import escape


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a `GrainlibError` here, and go on with the rest of the page. Without this, one ends the page."""
    try:
        yield
    except GrainlibError as error:
        show_error(error)


def show_error(error: object) -> None:
    st.error(escape(error), icon=":material/error:")


def show_warnings(warnings: Iterable[str]) -> None:
    """Show all of them in one box."""
    lines = [escape(warning) for warning in dict.fromkeys(warnings)]
    if lines:
        st.warning("\n\n".join(lines), icon=":material/warning:")


def show_uncaught(error: Exception) -> bool:
    """The app's handler for what pages, fragments and callbacks raise. Streamlit has logged the traceback."""
    if isinstance(error, GrainlibError):
        show_error(error)
    elif isinstance(error, OSError):
        show_error(f"The server could not read or write a file: {error.strerror or error}.")
    else:
        show_error("Something went wrong in grainlib. The server's log has the details.")
    return True
