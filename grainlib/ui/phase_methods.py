"""Choosing how to find phases, and in which fields."""

from collections.abc import Sequence

import streamlit as st

from grainlib.lab import runs
from grainlib.lab.phase_runs import plan_phase_run, start_phase_run
from grainlib.lab.recipes import RecipeChoice, list_recipes, recipe_of, title_of
from grainlib.lab.trained_models import list_models
from grainlib.measure.statistics import count_of
from grainlib.store.records import Field, Kind, Sample, TrainedModel
from grainlib.ui.model_choice import describe_cost
from grainlib.ui.pickers import link_to, pick
from grainlib.ui.problems import showing_errors
from grainlib.ui.run_scope import fields_of_dataset, spare_checked
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape

_FIRST_RECIPE = "two-phase"


def address_of(choice: RecipeChoice) -> str:
    """A recipe's word in a page's address."""
    return choice if isinstance(choice, str) else str(choice.id)


def pick_recipe(sample: Sample) -> RecipeChoice:
    """Until the user chooses, it is the one last run on the sample."""
    choices = {address_of(choice): choice for choice in list_recipes(current_store())}
    titles = {address: title_of(choice) for address, choice in choices.items()}
    used = [str(run.recipe_id or run.model) for run in runs.list_runs(current_store(), sample.id, Kind.PHASES, 1)]
    default = used[0] if used and used[0] in choices else _FIRST_RECIPE
    return choices[pick("recipe", "Recipe", titles, default=default)]


def choose_fields(sample: Sample, fields: Sequence[Field]) -> Sequence[Field]:
    """The sample's fields or the whole dataset's."""
    scopes = [f"This sample's {count_of(len(fields), 'field')}", "The whole dataset"]
    if st.radio("Apply to", scopes, horizontal=True) == scopes[1]:
        fields = fields_of_dataset(sample.dataset_id)
    return spare_checked(fields, Kind.PHASES)


def show_run_controls(sample: Sample, fields: Sequence[Field]) -> None:
    store = current_store()
    models = {model.id: model for model in list_models(store, Kind.PHASES)}
    method: RecipeChoice | TrainedModel
    if models and pick("using", "Find phases with", {"recipe": "A recipe", "model": "A trained model"}) == "model":
        method = models[pick("phase_model", "Model", {key: model.name for key, model in models.items()})]
    else:
        method = pick_recipe(sample)
        recipe = recipe_of(method)
        st.caption(escape(recipe.description + (" Downloads SAM on first use." if recipe.regions.sam else "")))
        link_to("rules", "See or change its rules", sample=sample.id, recipe=address_of(method))
    to_run = choose_fields(sample, fields)
    if st.button(f"Find phases in {count_of(len(to_run), 'field')}", type="primary", disabled=not (to_run and may())):
        with showing_errors():
            start_phase_run(store, current_user(), to_run, method)
            st.rerun()
    if to_run:
        st.caption(describe_cost(plan_phase_run(store, to_run, method).estimate_s(to_run)))
