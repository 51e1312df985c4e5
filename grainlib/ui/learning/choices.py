"""Choosing what to find, and the checked fields to learn from or to score against."""

from collections import Counter

import streamlit as st

from grainlib.lab.checked_fields import CheckedField, list_checked_fields
from grainlib.store.records import Kind
from grainlib.ui.pickers import link_to, pick, pick_dataset
from grainlib.ui.session import current_store

_HOW_TO_CHECK = {
    Kind.GRAINS: ("Correct or accept the grains of a field or two, or import labels.", "grain_size", "Check grains"),
    Kind.PHASES: (
        "Apply a recipe, then accept a field or paint a few strokes of each phase.",
        "phases",
        "Check phases",
    ),
}


def pick_kind() -> Kind:
    return Kind(pick("kind", "What to find", {kind.value: kind.capitalize() for kind in Kind}))


def pick_checked_fields(kind: Kind, label: str) -> list[CheckedField]:
    """Drop-downs of datasets and of their checked fields. With no such field, it says what to do."""
    dataset = pick_dataset()
    checked = list_checked_fields(current_store(), dataset.id, kind)
    if not checked:
        advice, page, link = _HOW_TO_CHECK[kind]
        st.info(f"This dataset has no field whose {kind} a person has checked. {advice}")
        link_to(page, link, dataset=dataset.id)
        return []
    titles = {each.field.id: f"{number}. {each.title} ({each.how})" for number, each in enumerate(checked, 1)}
    placeholder = f"All {len(checked)} checked fields" if len(checked) > 1 else "The one checked field"
    key = f"checked:{kind}:{dataset.id}"
    ids = st.multiselect(
        label, list(titles), format_func=lambda number: titles[number], placeholder=placeholder, key=key
    )
    chosen = [each for each in checked if not ids or each.field.id in ids]
    counts = Counter(each.how for each in chosen)
    strokes = " Of a painted field, only the brush strokes are used." if counts["painted"] else ""
    st.caption(", ".join(f"{count} {how}" for how, count in counts.items()) + "." + strokes)
    return chosen
