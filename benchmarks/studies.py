"""The training targets, the table of models, and the two papers' three studies. Each prints Markdown tables.

python -m benchmarks.studies [--minutes N] [--one-thread] [--only TEXT] DATA targets|models|share|forgetting|rules

DATA is the folder of reference micrographs. Trained weights and SAM's regions are kept in --work, so the studies
share them and an interrupted one goes on.
"""

import hashlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import torch
import typer

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.learn.evaluation import Protocol, evaluate_grains, evaluate_phases
from grainlib.learn.generate import generate_micrograph
from grainlib.learn.metrics import Scores
from grainlib.learn.plan import Plan
from grainlib.learn.score_tables import as_markdown, format_score, score_name
from grainlib.learn.sets import LabelledField, read_set
from grainlib.learn.splits import nested_splits
from grainlib.learn.training import train
from grainlib.report.table import Table
from grainlib.rules.phases import apply_recipe
from grainlib.rules.recipe import Recipe
from grainlib.rules.recipe_files import load_recipe
from grainlib.rules.references import Reference, count_labels
from grainlib.rules.tuning import tune_recipe
from grainlib.segment.grainnet import SHIPPED_WEIGHTS
from grainlib.segment.region_finder import RegionFinder
from grainlib.segment.region_settings import RegionSettings
from grainlib.segment.regions import Regions
from grainlib.segment.registry import MODELS, load_model
from grainlib.segment.unet import load_phase_model

GRAIN_SETS = ("316l", "iron", "tbm")
RECIPES = {"super": "superalloy", "ebc": "ebc", "uhcs": "uhcs"}
PHASE_TARGETS = {
    ("super", True): {"binary_miou": 0.965, "miou": 0.91},
    ("ebc", False): {"iou_1": 0.95},
    ("uhcs", False): {"iou_1": 0.76},
}
"""By set, and whether only four of its images are trained on."""
UNSEEN_STYLE = "cellular"

_region_finder = cache(RegionFinder)


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    minutes: float
    one_thread: bool
    only: str

    def chosen(self, *names: str) -> Iterator[str]:
        return (name for name in names if self.only in name)

    @cache  # noqa: B019
    def fields(self, name: str) -> list[LabelledField]:
        if name.partition("-")[0] in RECIPES:
            return read_set(self.data / "phases" / name, "phases")
        return read_set(self.data / "grains" / name, "grains", Calibration(1 / 2.26) if "316l" in name else None)

    def share_of_316l(self, percentage: int) -> list[LabelledField]:
        fields = self.fields("316l-train")
        return [fields[i] for i in nested_splits([field.sample for field in fields], [percentage])[percentage]]

    def phase_fields(self, name: str, only_four: bool) -> list[LabelledField]:
        """The superalloy's four are the paper's Super2. The others' are evenly spread through the set."""
        fields = self.fields(f"{name}-train")
        return fields if not only_four else fields[-4:] if name == "super" else fields[:: len(fields) // 4]

    def trained(self, kind: Literal["grains", "phases"], model: str, fields: Sequence[LabelledField]) -> Path:
        made_from = [self.minutes, self.one_thread, *(field.digest for field in fields)]
        parent = SHIPPED_WEIGHTS.read_bytes() if model == "grainnet" else b""
        out = self.work / f"{model}-{hashlib.sha256(repr(made_from).encode() + parent).hexdigest()[:12]}.safetensors"
        if not out.exists():
            print(f"Training {model} on {len(fields)} fields", file=sys.stderr)
            plan = Plan(kind, model, self.minutes * (2 if self.one_thread else 1))
            clock = time.process_time if self.one_thread else time.monotonic
            train(plan, fields, [], out, checkpoint=out.with_suffix(".checkpoint"), clock=clock)
            out.with_suffix(".checkpoint").unlink(missing_ok=True)
        return out

    def grain_scores(self, name: str, model: str = "grainnet", weights: Path | None = None) -> Scores:
        protocol = Protocol(paper=name == "316l")
        return evaluate_grains(self.fields(f"{name}-test"), load_model(model, weights).segment, protocol).scores

    def unet_scores(self, name: str, only_four: bool) -> Scores:
        weights = self.trained("phases", "unet", self.phase_fields(name, only_four))
        return evaluate_phases(self.fields(f"{name}-test"), load_phase_model(weights).segment).scores

    def recipe_scores(self, name: str, recipe: Recipe) -> Scores:
        fields = self.fields(f"{name}-test")
        return evaluate_phases(fields, lambda each, _: apply_recipe(recipe, self.regions(each, recipe.regions))).scores

    def regions(self, micrograph: Micrograph, settings: RegionSettings) -> Regions:
        key = hashlib.sha256(micrograph.pixels.tobytes() + settings.model_dump_json().encode()).hexdigest()[:12]
        if not (path := self.work / f"regions-{key}").exists():
            write_atomically(path, _region_finder(settings).find(micrograph).to_bytes())
        return Regions.from_bytes(path.read_bytes())


def targets(bench: Bench) -> None:
    rows: list[list[str]] = []

    def row(trained_on: str, key: str, value: float | None, target: float, before: float | None = None) -> None:
        sign = -1 if key == "g_error" else 1
        is_met = value is not None and sign * value >= sign * target
        figures = [format_score(key, each) for each in (before, value)]
        rows.append([trained_on, f"`{key}`", *figures, f"{'≤≥'[sign > 0]} {target:.3f}", "yes" if is_met else "no"])

    for _ in bench.chosen("grainnet generated"):
        pictures = (generate_micrograph(seed, style=UNSEEN_STYLE) for seed in range(100, 108))
        fields = [LabelledField(micrograph, truth.labels, truth.classes) for micrograph, truth in pictures]
        before, after = (
            evaluate_grains(fields[2:], load_model("grainnet", weights).segment).scores.get("g_error")
            for weights in (None, bench.trained("grains", "grainnet", fields[:2]))
        )
        row(f"2 generated `{UNSEEN_STYLE}` fields", "g_error", after, 0.15, before)
    for _ in bench.chosen("grainnet 316l"):
        weights = bench.trained("grains", "grainnet", bench.share_of_316l(5))
        shipped, tuned = (bench.grain_scores("316l", weights=each)["ap50"] for each in (None, weights))
        row("2 fields of `316l-train`", "ap50", tuned, shipped - 0.02, shipped)
    for (name, only_four), wanted in PHASE_TARGETS.items():
        for _ in bench.chosen(f"unet {name}"):
            scores = bench.unet_scores(name, only_four)
            for key, target in wanted.items():
                row(f"{'4 images of ' * only_four}`{name}-train`", key, scores[key], target)
    _show(Table(["Trained on", "Score", "Before", "After", "Target", "Met"], rows))


def models(bench: Bench) -> None:
    """Every grain model whose weights can be had, on the same test sets."""
    rows = []
    for model in bench.chosen(*MODELS):
        weights = bench.trained("grains", model, bench.fields("316l-train")) if MODELS[model].needs_training else None
        try:
            rows += [
                ([f"`{model}`", f"`{name}-test`"], bench.grain_scores(name, model, weights)) for name in GRAIN_SETS
            ]
        except GrainlibError as error:
            print(f"Left out {model}: {error}", file=sys.stderr)
    keys = ["ap50", "map", "boundary_f1", "count_error", "g_bias", "g_error", "paper_ap50", "paper_g_mape"]
    _show_scores(["Model", "Set"], rows, keys)


def share(bench: Bench) -> None:
    """Accuracy against the share of the training data, for fine-tuning and for learning from nothing."""
    rows = [(["`grainnet`", "as shipped"], bench.grain_scores("316l"))]
    for model in bench.chosen("grainnet", "unet"):
        for percentage in (5, 10, 25, 50, 75):
            fields = bench.share_of_316l(percentage)
            scores = bench.grain_scores("316l", model, bench.trained("grains", model, fields))
            rows.append(([f"`{model}`", f"{percentage} % ({len(fields)} fields)"], scores))
    keys = ["ap50", "boundary_f1", "count_error", "g_error", "paper_ap50", "paper_g_mape"]
    _show_scores(["Model", "Share of `316l-train`"], rows, keys)


def forgetting(bench: Bench) -> None:
    """Whether fine-tuning on one alloy harms the others."""
    tuned: dict[str, Path | None] = {
        "nothing": None,
        "2 fields of `316l-train`": bench.trained("grains", "grainnet", bench.share_of_316l(5)),
        "`tbm-train`": bench.trained("grains", "grainnet", bench.fields("tbm-train")),
    }
    rows = [
        ([f"`{name}-test`", title], bench.grain_scores(name, weights=weights))
        for name in GRAIN_SETS
        for title, weights in tuned.items()
    ]
    _show_scores(["Scored on", "Fine-tuned on"], rows, ["ap50", "g_bias", "g_error"])


def rules(bench: Bench) -> None:
    """Rules against `unet`, each given four training images and then all."""
    rows = []
    for name in bench.chosen(*RECIPES):
        recipe = load_recipe(RECIPES[name])
        for only_four in (True, False):
            fields, references = bench.phase_fields(name, only_four), []
            for field in fields:
                regions = bench.regions(field.micrograph, recipe.regions)
                references.append(Reference(field.name, regions, count_labels(regions, recipe, field.labels)))
            titles = [f"`{name}-test`", str(len(fields))]
            rows.append(([*titles, "rules"], bench.recipe_scores(name, tune_recipe(recipe, references)[0])))
            rows.append(([*titles, "`unet`"], bench.unet_scores(name, only_four)))
    _show_scores(["Set", "Training images", "Method"], rows, ["iou_1", "miou", "binary_miou", "fraction_error_points"])


def _show_scores(headings: list[str], rows: Sequence[tuple[list[str], Scores]], keys: list[str]) -> None:
    cells = [[*titles, *(format_score(key, scores.get(key)) for key in keys)] for titles, scores in rows]
    _show(Table([*headings, *map(score_name, keys)], cells))


def _show(table: Table) -> None:
    print(as_markdown(table), flush=True)


STUDIES: dict[str, Callable[[Bench], None]] = {
    study.__name__: study for study in (targets, models, share, forgetting, rules)
}


def run(
    data: Path,
    study: Literal["targets", "models", "share", "forgetting", "rules"],
    minutes: Annotated[float, typer.Option(help="Of each training.")] = 3,
    one_thread: Annotated[bool, typer.Option(help="Count twice the minutes of one thread's CPU time instead.")] = False,
    only: Annotated[str, typer.Option(help="Only the models or sets whose name holds this.")] = "",
    work: Path = Path("build/studies"),
) -> None:
    if one_thread:
        torch.set_num_threads(1)
    STUDIES[study](Bench(data, work, minutes, one_thread, only))


def main() -> None:
    typer.run(run)


if __name__ == "__main__":
    main()
