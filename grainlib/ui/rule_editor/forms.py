"""What changes a recipe as a whole: its classes and regions, its text, and saving and applying it."""

from collections.abc import Sequence
from typing import Any, get_args

import streamlit as st

from grainlib.lab.phase_runs import start_phase_run
from grainlib.lab.recipes import RecipeChoice, save_recipe, title_of
from grainlib.rules.recipe import recipe_from_table
from grainlib.rules.recipe_files import parse_recipe, recipe_toml
from grainlib.segment.region_settings import ThresholdSettings
from grainlib.segment.sam.settings import SamSettings
from grainlib.store.records import Field, Sample
from grainlib.ui.phase_methods import address_of, choose_fields
from grainlib.ui.pickers import choose
from grainlib.ui.problems import showing_errors
from grainlib.ui.rule_editor.draft import Draft
from grainlib.ui.session import current_store, current_user
from grainlib.ui.text import escape, local_time

_LEVELS = {
    "otsu": "Automatic (Otsu)",
    "contrast_percent": "In % of the background",
    "contrast_sd": "In SD of the field",
}
_PROMPTS = {"grid": "A grid", "adaptive": "Each likely particle", "rows": "Rows, for layers"}


@st.dialog("Classes and regions", width="large")
def edit_sources(draft: Draft) -> None:
    recipe = draft.recipe
    with st.container(horizontal=True):
        matrix = st.text_input("Matrix", recipe.matrix, width=200)
        classes = st.text_area("Other classes, one a line", "\n".join(recipe.classes))
    sam, dark, bright = st.columns(3, gap="medium")
    with sam:
        regions = {"sam": _sam_settings(recipe.regions.sam)}
    with dark:
        regions["dark"] = _threshold_settings("Dark", recipe.regions.dark)
    with bright:
        regions["bright"] = _threshold_settings("Bright", recipe.regions.bright)
    if st.button("Use these", type="primary"):
        names = [matrix.strip(), *filter(None, map(str.strip, classes.splitlines()))]
        # A class that is gone, with a new one in its place, has been renamed.
        renamed = {old: new for old, new in zip(recipe.names, names, strict=False) if old not in names}
        table = recipe.to_table()
        rules = [rule | {"class": renamed.get(rule["class"], rule["class"])} for rule in table["rules"]]
        with showing_errors():
            changed = {"matrix": names[0], "classes": names[1:], "regions": regions, "rules": rules}
            draft.recipe = recipe_from_table(table | changed, "That change")
            st.rerun()


def _sam_settings(present: SamSettings | None) -> dict[str, Any] | None:
    if not st.toggle("SAM's regions", present is not None, help="Downloads SAM (375 MB for base) on first use."):
        return None
    present = present or SamSettings()
    sizes = get_args(SamSettings.model_fields["size"].annotation)
    return present.model_dump() | {
        "size": st.selectbox("Model", sizes, sizes.index(present.size)),
        "prompts": st.selectbox(
            "Point at", list(_PROMPTS), list(_PROMPTS).index(present.prompts), _PROMPTS.__getitem__
        ),
        "points_per_side": st.number_input("Points a side", 1, 128, present.points_per_side),
        "tiles": st.number_input("Tiles a side", 1, 16, present.tiles, help="More tiles find smaller particles."),
    }


def _threshold_settings(kind: str, present: ThresholdSettings | None) -> dict[str, Any] | None:
    if not st.toggle(f"{kind} regions", present is not None):
        return None
    present = present or ThresholdSettings()
    settings = present.model_dump(exclude=set(_LEVELS))
    in_use = next((index for index, name in enumerate(_LEVELS) if getattr(present, name, None)), 0)
    level = st.selectbox("Level", list(_LEVELS), in_use, _LEVELS.__getitem__, key=f"level:{kind}")
    if level != "otsu":
        value = getattr(present, level) or {"contrast_percent": 40.0, "contrast_sd": 1.0}[level]
        settings[level] = st.number_input("Least contrast", value=value, step=value / 10, key=f"{level}:{kind}")
    window = "One wider than any particle evens out the light. 0 is the whole field."
    return settings | {
        "background_px": st.number_input("Background, px", 0, 255, present.background_px, help=window, key=f"b:{kind}"),
        "smooth_px": st.number_input("Smoothing, px", 0.0, 50.0, present.smooth_px, 0.1, key=f"smooth:{kind}"),
    }


@st.dialog("Import and export", width="large")
def edit_text(draft: Draft) -> None:
    file = st.file_uploader("Import a recipe", type="toml")
    present = recipe_toml(draft.recipe)
    text = st.text_area("Or edit it as text", present, height=340)
    with st.container(horizontal=True):
        use = st.button("Use the file" if file else "Use this text", type="primary")
        st.download_button("Export", present, f"{draft.recipe.name}.toml", on_click="ignore")
        if st.button("Discard my changes", disabled=not draft.is_changed):
            draft.recipe = draft.saved
            st.rerun()
    if use:
        with showing_errors():
            draft.recipe = parse_recipe(file.getvalue(), file.name) if file else parse_recipe(text.encode(), "recipe")
            st.rerun()


@st.dialog("Save and apply")
def save_and_apply(draft: Draft, choice: RecipeChoice, sample: Sample, fields: Sequence[Field]) -> None:
    name = note = ""
    if draft.is_changed:
        name = st.text_input("Name", draft.recipe.name, help="Saving under a name that exists adds a version of it.")
        note = st.text_input("What changed")
    else:
        made = (
            "is built in"
            if isinstance(choice, str)
            else f"was saved by {choice.created_by}, {local_time(choice.created_at)}"
        )
        st.caption(escape(f"No changes to save. {title_of(choice)} {made}. {getattr(choice, 'note', '')}"))
    to_run = choose_fields(sample, fields)
    with st.container(horizontal=True):
        apply = st.button(
            "Save and apply" if draft.is_changed else "Apply", type="primary", key="apply", disabled=not to_run
        )
        only_save = draft.is_changed and st.button("Only save")
    with showing_errors():
        if (apply or only_save) and draft.is_changed:
            choice = _save(draft, name, note)
        if apply:
            start_phase_run(current_store(), current_user(), to_run, choice)
            st.switch_page("pages/phases.py", query_params={"sample": str(sample.id)})
        if only_save:
            st.rerun()


def _save(draft: Draft, name: str, note: str) -> RecipeChoice:
    saved = save_recipe(current_store(), current_user(), draft.recipe, name, note)
    successor = Draft.of(saved)
    draft.recipe = draft.saved
    successor.recipe, successor.examples, successor.labels = successor.saved, draft.examples, draft.labels
    choose("recipe", address_of(saved))
    return saved
