"""How a result stands: against its specification, with its approver, and whether it is up to date."""

import streamlit as st

from grainlib.lab import reports, results
from grainlib.measure.comparison import Conformity
from grainlib.measure.statistics import first_few
from grainlib.store.records import Result
from grainlib.ui.problems import show_warnings
from grainlib.ui.session import current_store
from grainlib.ui.text import escape

_COLOURS = {Conformity.PASS: "blue", Conformity.FAIL: "red", Conformity.TOO_CLOSE: "orange"}


def show_badges(result: Result) -> None:
    badges = [":violet-badge[Generated example]"] if result.generated else []
    badges += [f":{_COLOURS[verdict]}-badge[{escape(words)}]" for verdict, words in reports.verdicts_of(result)]
    if result.approved_by:
        badges.append(f":green-badge[Approved by {escape(result.approved_by)}]")
    elif result.replaces_id:
        badges.append(f":orange-badge[Changed since result {result.replaces_id} was approved]")
    if badges:
        st.markdown(" ".join(badges))


def catch_up() -> None:
    """For a page that lists many samples' results: measure those that have just changed, and name any left over."""
    with st.container():
        if names := results.catch_up(current_store()):
            show_warnings(
                [f"Changed, and still shown with their earlier numbers: {first_few(names)}. Reload in a moment."]
            )
