"""Fit the draft's thresholds to label files, or to the regions that the user has assigned."""

from collections.abc import Sequence
from pathlib import PurePath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.images.reading import read_labels
from grainlib.learn.sets import UNPAINTED
from grainlib.measure.statistics import count_of
from grainlib.rules.features import FEATURES
from grainlib.rules.recipe import Threshold
from grainlib.rules.tuning import Fit, tune_recipe
from grainlib.store.records import Field
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.problems import showing_errors
from grainlib.ui.rule_editor.draft import Draft, Labels, Trial
from grainlib.ui.session import current_store


@st.dialog("Tune thresholds", width="large", on_dismiss="rerun")
def tune(draft: Draft, fields: Sequence[Field], trials: Sequence[Trial]) -> None:
    hint = "Each is named after its field, and holds 0 for the matrix, then 1, 2 and so on."
    for file in st.file_uploader("Label images", ["png", "tif", "tiff"], True, help=hint):
        with showing_errors():
            field = _field_named(file.name, fields)
            if field.id not in draft.labels or draft.labels[field.id].upload != file.file_id:
                draft.labels[field.id], draft.fits = _labels(file, field), []
    if labelled := sum(field.id in draft.labels for field in fields):
        st.caption(f"Labels for {count_of(labelled, 'field')} are loaded. They take the place of clicked examples.")
    references = []
    for trial in trials:
        with showing_errors():
            if reference := draft.reference_for(trial):
                references.append(reference)
    if not references:
        st.info("Add label images here, or close this, click a few regions of each class and say what they are.")
        return

    every = list(dict(draft.recipe.thresholds()))
    thresholds = st.multiselect("Thresholds", every, every, _describe)
    if st.button(f"Tune on {count_of(len(references), 'field')}", type="primary", disabled=not thresholds):
        with showing_errors(), st.spinner("Trying values"):
            draft.recipe, draft.fits = tune_recipe(draft.recipe, references, thresholds)
    if fits := draft.fits:
        st.success(f"IoU on these references went from {fits[0].score_before:.3f} to {fits[-1].score_after:.3f}.")
        columns = st.columns(2)
        for index, fit in enumerate(fits):
            with columns[index % 2]:
                _show_curves(fit)


def _field_named(file_name: str, fields: Sequence[Field]) -> Field:
    stem = PurePath(file_name).stem
    names = {stem, stem.removesuffix("_classes"), stem.removesuffix("_labels")}
    named = [field for field in fields if PurePath(field.name).stem in names]
    if len(named) != 1:
        raise GrainlibError(f"{file_name} is named after {count_of(len(named), 'field')} of this sample, not one.")
    return named[0]


def _labels(file: UploadedFile, field: Field) -> Labels:
    with current_store().files.scratch(file.getvalue()) as path:
        labels = read_labels(path, name=file.name)
    if labels.shape != field.shape:
        raise GrainlibError(f"{file.name} is not the size of {field.name}, {field.width} × {field.height} px.")
    if ((labels == 0) | (labels == UNPAINTED)).all():  # A black and white mask.
        labels = labels // UNPAINTED
    return Labels(file.file_id, labels, labels != UNPAINTED)


def _describe(threshold: Threshold) -> str:
    feature = FEATURES[threshold.feature]
    unit = f" ({feature.unit})" if feature.unit else ""
    return f"Rule {threshold.rule + 1}: {feature.label}{unit} {threshold.bound}"


def _show_curves(fit: Fit) -> None:
    chart = new_chart(f"{_describe(fit.threshold)}: {fit.before:g} → {fit.after:g}", "IoU", 220)
    for curve in fit.curves:
        chart.add_scatter(x=curve.values, y=curve.scores, name=literal(curve.reference), mode="lines+markers")
    chart.add_scatter(x=[fit.after] * 2, y=[0, 1], name="Chosen", mode="lines", line_color=colours.INK)
    chart.update_layout(showlegend=False)
    if FEATURES[fit.threshold.feature].is_logarithmic:
        chart.update_xaxes(type="log", dtick=1, exponentformat="none")
    show_chart(chart, key=f"curve:{fit.threshold}")
