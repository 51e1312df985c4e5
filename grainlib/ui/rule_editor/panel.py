"""Python's half of `static/panels/rules.js`. The browser only draws: every rule is applied here."""

from dataclasses import replace
from typing import Any

import numpy as np

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.rules.features import FEATURES, feature_values, needs_scale
from grainlib.rules.recipe import Rule, recipe_from_table, rule_label
from grainlib.rules.sorting import UNDECIDED, Sorting, rule_values
from grainlib.segment.region_settings import SOURCES
from grainlib.ui.rule_editor.draft import Draft, Selection, Trial
from grainlib.ui.viewer import ViewerEvent

_BINS = 40


def handle(draft: Draft, trial: Trial, event: ViewerEvent) -> None:
    selection, regions = draft.selection, trial.regions
    match event.tool, event.value:
        case "rules", list(rules):
            draft.recipe = recipe_from_table(draft.recipe.to_table() | {"rules": rules}, "That change")
        case "click", [int(row), int(column)] if 0 <= row < trial.field.height and 0 <= column < trial.field.width:
            region = trial.sorted_by(draft.recipe).region_at(regions.pieces[row, column])
            draft.selection = None if region is None else Selection(trial.regions_sha256, (row, column), region)
        case "select", int(region) if selection and 0 <= region < len(regions):
            draft.selection = replace(selection, region=region)
        case "select", None:
            draft.selection = None
        case "example", name if selection:
            for earlier in [each for each in draft.examples_in(trial) if each.region == selection.region]:
                del draft.examples[earlier]
            if name in draft.recipe.names:
                draft.examples[selection] = name


def panel_data(draft: Draft, trial: Trial, sorting: Sorting | None) -> dict[str, Any]:
    """Without a `sorting`, as when a rule in µm lacks a scale, the rules can still be edited."""
    recipe = draft.recipe
    offered = {name: each for name, each in FEATURES.items() if trial.calibration or not needs_scale(name)}
    data = {
        "classes": [{"name": name, "colour": colours.phase_colour(n)} for n, name in enumerate(recipe.names)],
        "sources": recipe.regions.sources,
        "features": {name: [each.label, each.unit, each.meaning] for name, each in FEATURES.items()},
        "offered": list(offered),
        "rules": recipe.to_table()["rules"],
        "histograms": [
            {feature: _histogram(draft, trial, rule, feature) for feature in (*rule.where, *rule.check)}
            for rule in recipe.rules
        ],
        "regions": len(trial.regions),
        "isChanged": draft.is_changed,
    }
    if sorting is None:
        return data
    decided_px = np.bincount(sorting.deciders[1:] + 1, trial.regions.piece_areas_px[1:], len(recipe.rules) + 1)
    return data | {
        "percents": sorting.area_percents(),
        "agreement": _agreement(draft, trial, sorting),
        "matched": [int(matched.sum()) for matched in sorting.matches],
        "decided": 100 * decided_px[1:] / decided_px.sum(),
        "selection": _selection(draft, trial, sorting),
    }


def _agreement(draft: Draft, trial: Trial, sorting: Sorting) -> str:
    try:
        reference = draft.reference_for(trial)
    except GrainlibError as error:
        return str(error)
    if reference is None:
        return ""
    basis = "the labels" if trial.field.id in draft.labels else "your examples"
    score = "IoU" if len(draft.recipe.classes) == 1 else "Mean IoU"
    return f"{score} {reference.agreement(sorting.classes):.3f} against {basis}"


def _histogram(draft: Draft, trial: Trial, rule: Rule, feature: str) -> dict[str, Any]:
    """Counts over a range that does not move with the threshold, so that a slider stays under the hand."""
    values = rule_values(trial.regions, draft.recipe, rule, feature, trial.calibration)
    values = values[np.isfinite(values)]
    is_logarithmic = FEATURES[feature].is_logarithmic
    placed = np.log(values) if is_logarithmic else values
    low, high = (placed.min(), placed.max()) if placed.size else (0, 1)
    room = (high - low) / _BINS or 0.5
    counts, edges = np.histogram(placed, _BINS, (low - room, high + room))
    return {"counts": counts, "low": edges[0], "high": edges[-1], "logarithmic": is_logarithmic}


def _selection(draft: Draft, trial: Trial, sorting: Sorting) -> dict[str, Any] | None:
    selection, regions, recipe = draft.selection, trial.regions, draft.recipe
    if selection is None or selection.regions_sha256 != trial.regions_sha256:
        return None
    piece = regions.pieces[selection.pixel]
    decider, name = sorting.deciders[piece], recipe.names[sorting.classes[piece]]
    by = "no rule took it" if decider == UNDECIDED else f"by {rule_label(decider, recipe.rules[decider].name)}"
    same_source = regions.sources == regions.sources[selection.region]
    examples = {example.region: phase for example, phase in draft.examples_in(trial).items()}
    return {
        "region": selection.region,
        "verdict": f"{name}: {by}",
        "example": examples.get(selection.region),
        "over": [
            {"region": region, "source": SOURCES[regions.sources[region]], "area": regions.features["area_px"][region]}
            for region in regions.over(piece)
        ],
        "features": {
            feature: feature_values(feature, regions, same_source, recipe.mean_brightness, trial.calibration)[
                selection.region
            ]
            for feature in FEATURES
        },
    }
