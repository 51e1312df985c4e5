"""`grainlib evaluate`."""

import os
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grainlib.cli.batch import slow_progress, tell
from grainlib.cli.image_options import UmPerPx
from grainlib.cli.learn import LabelledSet, WhatToFind, pictures_learned, read_fields, tell_notice
from grainlib.errors import GrainlibError
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS

if TYPE_CHECKING:
    from grainlib.learn.evaluation import Evaluation, Protocol
    from grainlib.learn.sets import LabelledField

KEY_VARIABLE = "GRAINLIB_VLM_KEY"


def evaluate(
    kind: WhatToFind,
    folder: LabelledSet,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME_OR_FILE", help="Repeatable. [default: grainnet]")
    ] = None,
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", metavar="NAME_OR_FILE", help="For phases. Repeatable.")
    ] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Label images that were made already. Repeatable.")
    ] = None,
    um_per_px: UmPerPx = None,
    target_grains: Annotated[int, typer.Option(min=1, help="Whole grains in the circle.")] = DEFAULT_TARGET_GRAINS,
    own_circle: Annotated[
        bool, typer.Option("--own-circle", help="Each side finds its own circle, instead of sharing the reference's.")
    ] = False,
    paper: Annotated[
        bool, typer.Option("--paper", help="Add scores on grains drawn with the 316L set's gaps.")
    ] = False,
    vlm_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help=f"SEND the fields to this OpenAI-compatible server (key: ${KEY_VARIABLE})."),
    ] = None,
    vlm_model: Annotated[str | None, typer.Option(metavar="NAME", help="The vision-language model to ask.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write every score, and for phases pictures of the errors.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every score as JSON.")] = False,
) -> None:
    """Score models, recipes or finished label images against a labelled set."""
    from grainlib.atomic import write_atomically
    from grainlib.learn.evaluation import Protocol
    from grainlib.learn.score_tables import full_tables
    from grainlib.learn.segmenters import saved_file
    from grainlib.learn.vision_language import Endpoint, evaluate_counts
    from grainlib.report.output import results_json
    from grainlib.report.table import as_csv
    from grainlib.segment.registry import DEFAULT_MODEL

    protocol, models, recipes, predictions = (
        Protocol(target_grains, own_circle, paper),
        models or [],
        recipes or [],
        predictions or [],
    )
    if bool(vlm_url) != bool(vlm_model):
        raise GrainlibError("--vlm-url and --vlm-model go together.")
    if recipes and kind == "grains":
        raise GrainlibError("Recipes find phases. For grains, give --model.")
    if kind == "phases" and (vlm_url or protocol != Protocol() or not (models or recipes or predictions)):
        raise GrainlibError("For phases, give --model, --recipe or --predictions, and none of the circle's options.")
    endpoint = Endpoint(vlm_url, vlm_model, os.environ.get(KEY_VARIABLE)) if vlm_url and vlm_model else None
    if out and out.is_file():
        raise GrainlibError(f"{out} is a file. --out takes a folder.")
    fields = read_fields(folder, kind, um_per_px)
    for saved, field in product(predictions, fields):  # Before any model spends minutes.
        saved_file(saved, field.micrograph, kind)
    for model, learned in ((model, pictures_learned(Path(model))) for model in models):
        if learned and (seen := sum(field.picture_digest in learned for field in fields)):
            tell(f"Warning: {model} trained on {seen} of these {len(fields)} fields, so its scores flatter it.")
    if paper and not all(field.micrograph.calibration for field in fields):
        tell("The paper's G error is a percentage of G, so it leaves out fields with no scale. Give --um-per-px.")
    document: dict[str, Any] = {"kind": kind, "images": len(fields)}
    asked = {}
    if endpoint:  # First, so that a server that fails does not cost the models' minutes.
        tell(f"Sending the fields to {endpoint.url}")
        asked[endpoint.model], document["replies"] = evaluate_counts(fields, endpoint, target_grains, slow_progress())
    if kind == "phases":
        evaluations = _evaluate_phases(fields, models, recipes, predictions, out)
    else:
        models = models or ([] if predictions or endpoint else [DEFAULT_MODEL])
        evaluations = _evaluate_grains(fields, models, predictions, protocol) | asked
        document["protocol"] = asdict(protocol)

    document["models"] = {
        name: {"scores": each.scores, "fields": dict(each.by_field), "sweep": dict(each.by_target)}
        for name, each in evaluations.items()
    }
    if out:
        write_atomically(out / "evaluation.json", results_json(document).encode())
        for name, table in full_tables(evaluations).items():
            write_atomically(out / f"evaluation_{name}.csv", as_csv(table))
    typer.echo(results_json(document) if as_json else _summary(evaluations), nl=not as_json)


def _evaluate_grains(
    fields: "list[LabelledField]", models: list[str], predictions: list[Path], protocol: "Protocol"
) -> "dict[str, Evaluation]":
    from grainlib.learn.evaluation import evaluate_grains
    from grainlib.learn.segmenters import saved_grains
    from grainlib.segment.registry import load_model, model_for

    evaluations = {}
    for title, (name, weights) in {model: model_for(model) for model in models}.items():
        tell_notice(name, weights)
        segment = load_model(name, weights, slow_progress()).segment
        evaluations[title] = evaluate_grains(fields, segment, protocol, slow_progress())
    for folder in predictions:
        evaluations[f"{folder}/"] = evaluate_grains(fields, partial(saved_grains, folder), protocol, slow_progress())
    return evaluations


def _evaluate_phases(
    fields: "list[LabelledField]", models: list[str], recipes: list[str], predictions: list[Path], out: Path | None
) -> "dict[str, Evaluation]":
    from grainlib.atomic import write_atomically
    from grainlib.learn.evaluation import evaluate_phases
    from grainlib.learn.segmenters import by_recipe, saved_phases
    from grainlib.rules.recipe_files import load_recipe

    segmenters = {recipe: by_recipe(load_recipe(recipe), slow_progress()) for recipe in recipes}
    for model in models:
        from grainlib.segment.unet import load_phase_model

        segmenters[model] = load_phase_model(Path(model)).segment
    segmenters |= {f"{folder}/": partial(saved_phases, folder) for folder in predictions}

    def save(folder: Path, field: "LabelledField", png: bytes) -> None:
        write_atomically(folder / f"{Path(field.name).stem}_errors.png", png)

    evaluations = {}
    for number, (name, segment) in enumerate(segmenters.items(), 1):
        on_picture = partial(save, out / f"{number}_{Path(name).stem}") if out else None
        evaluations[name] = evaluate_phases(fields, segment, on_picture, slow_progress())
    return evaluations


def _summary(evaluations: "dict[str, Evaluation]") -> str:
    from grainlib.learn.score_tables import as_markdown, comparison, sweep

    tables = [comparison({name: each.scores for name, each in evaluations.items()}), sweep(evaluations)]
    return "\n\n".join(as_markdown(table) for table in tables if table.rows)
