"""`grainlib phases` and `grainlib tune`."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grainlib.cli.batch import Batch, slow_progress, tell
from grainlib.cli.image_options import OverrideScale, Page, ScaleFromBar, UmPerPx, read_field
from grainlib.cli.learn import read_fields
from grainlib.errors import GrainlibError

if TYPE_CHECKING:
    from grainlib.images.inputs import ImageInput
    from grainlib.images.micrograph import Micrograph
    from grainlib.measure.phases import PhaseFieldMeasurement, PhaseSampleMeasurement
    from grainlib.rules.recipe import Recipe, Threshold
    from grainlib.segment.phase_map import PhaseMap

    _Segmenter = Callable[[Micrograph], PhaseMap]

_RECIPE_HELP = "A TOML file, or a built-in recipe: porosity, two-phase, uhcs, carbide, superalloy or ebc."
SamWeights = Annotated[Path | None, typer.Option(metavar="FILE", help="SAM's weights, instead of downloading them.")]


def phases(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="One sample's fields: files or a folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write class images, overlays and tables.")],
    recipe: Annotated[str | None, typer.Option(metavar="NAME_OR_FILE", help=_RECIPE_HELP)] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model from `grainlib train phases`.")] = None,
    weights: SamWeights = None,
    um_per_px: UmPerPx = None,
    scale_from_bar: ScaleFromBar = False,
    override_scale: OverrideScale = False,
    page: Page = None,
) -> None:
    """Divide micrographs into phases, and give the sample's area fractions."""
    from grainlib.measure.phases import measure_phase_field, measure_phase_sample
    from grainlib.report.output import CLASSES, OVERLAY, write_phase_images, write_phase_results

    batch = Batch.of(images, page)
    if recipe and not model:
        segment, provenance = _by_recipe(recipe, weights)
    elif model and not (recipe or weights):
        segment, provenance = _by_model(model)
    else:
        raise GrainlibError("Give either --recipe or --model. --weights goes with a recipe that uses SAM.")
    batch.prepare_folder(out, [CLASSES, OVERLAY])

    def work(image: "ImageInput") -> "tuple[bytes, PhaseFieldMeasurement]":
        micrograph = read_field(image, um_per_px, scale_from_bar, override_scale)
        phase_map = segment(micrograph)
        write_phase_images(out, image.stem, micrograph, phase_map)
        field = measure_phase_field(phase_map, micrograph.calibration, name=image.name, warnings=micrograph.warnings)
        return hashlib.sha256(micrograph.grey.tobytes()).digest(), field

    fields, copies = _without_copies(batch.run(work))
    sample = measure_phase_sample(fields)
    sample = replace(sample, warnings=(*batch.warnings, *copies, *sample.warnings))
    write_phase_results(out, fields, sample, provenance | batch.provenance)
    _print_summary(fields, sample)
    batch.finish()


def tune(
    folder: Annotated[Path, typer.Argument(metavar="SET", help="A folder with images/ and labels/.")],
    recipe: Annotated[str, typer.Option(metavar="NAME_OR_FILE", help=_RECIPE_HELP)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the tuned recipe.")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="FEATURE_OR_RULE", help="Tune only this feature's or rule number's thresholds."),
    ] = None,
    curves: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every value tried, as CSV.")] = None,
    weights: SamWeights = None,
    um_per_px: UmPerPx = None,
) -> None:
    """Fit a recipe's thresholds to labelled micrographs."""
    from grainlib.atomic import write_atomically
    from grainlib.report.table import Table, as_csv
    from grainlib.rules.recipe_files import load_recipe, recipe_toml
    from grainlib.rules.references import Reference, count_labels
    from grainlib.rules.sorting import require_scale
    from grainlib.rules.tuning import tune_recipe
    from grainlib.segment.region_finder import RegionFinder

    untuned = load_recipe(recipe)
    thresholds = _chosen_thresholds(untuned, only or [])
    if out.is_dir():
        raise GrainlibError(f"{out} is a folder. --out names the file to write, such as {out / 'tuned.toml'}.")
    if curves and (curves.is_dir() or curves.resolve() == out.resolve()):
        raise GrainlibError("--curves names a file of its own, such as curves.csv.")
    fields = read_fields(folder, "phases", um_per_px)
    for field in fields:
        require_scale(untuned, field.micrograph.calibration)
    finder = RegionFinder(untuned.regions, weights, slow_progress())
    references = []
    for number, field in enumerate(fields, 1):
        tell(f"[{number}/{len(fields)}] {field.name}")
        regions = finder.find(field.micrograph, slow_progress())
        known_px = count_labels(regions, untuned, field.labels, field.known)
        references.append(Reference(field.name, regions, known_px, field.micrograph.calibration))

    tuned, fits = tune_recipe(untuned, references, thresholds, slow_progress())
    write_atomically(out, recipe_toml(tuned).encode())
    if curves:
        rows: list[dict[str, str | float]] = [
            {"threshold": str(fit.threshold), "field": curve.reference, "value": value, "iou": score}
            for fit in fits
            for curve in fit.curves
            for value, score in zip(curve.values, curve.scores, strict=True)
        ]
        write_atomically(curves, as_csv(Table.of(rows)))
    for fit in fits:
        typer.echo(f"{fit.threshold}: {fit.before:g} -> {fit.after:g}")
    typer.echo(f"IoU on these references: {fits[0].score_before:.3f} -> {fits[-1].score_after:.3f}")


def _by_recipe(name_or_file: str, weights: Path | None) -> "tuple[_Segmenter, dict[str, Any]]":
    from grainlib.rules.phases import apply_recipe
    from grainlib.rules.recipe_files import load_recipe
    from grainlib.rules.sorting import require_scale
    from grainlib.segment.region_finder import RegionFinder

    recipe = load_recipe(name_or_file)
    finder = RegionFinder(recipe.regions, weights, slow_progress())

    def segment(micrograph: "Micrograph") -> "PhaseMap":
        require_scale(recipe, micrograph.calibration)
        return apply_recipe(recipe, finder.find(micrograph, slow_progress()), micrograph.calibration)

    return segment, {"model": asdict(finder.record), "recipe": recipe.to_table()}


def _by_model(path: Path) -> "tuple[_Segmenter, dict[str, Any]]":
    from grainlib.segment.unet import load_phase_model

    model = load_phase_model(path)
    return lambda micrograph: model.segment(micrograph, slow_progress()), {"model": asdict(model.record)}


def _without_copies(
    outcomes: "list[tuple[bytes, PhaseFieldMeasurement]]",
) -> "tuple[list[PhaseFieldMeasurement], list[str]]":
    """The first field with each digest of pixels, whatever its file's format, and a note on each of the others."""
    firsts: dict[bytes, PhaseFieldMeasurement] = {}
    notes = []
    for digest, field in outcomes:
        if (first := firsts.setdefault(digest, field)) is not field:
            notes.append(f"{field.name} is a copy of {first.name}, and is counted once.")
    return list(firsts.values()), notes


def _chosen_thresholds(recipe: "Recipe", only: list[str]) -> "list[Threshold]":
    names = {threshold: {threshold.feature, str(threshold.rule + 1)} for threshold, _ in recipe.thresholds()}
    if not names:
        raise GrainlibError(f"{recipe.name} has no thresholds to tune.")
    known = set[str]().union(*names.values())
    if unknown := set(only) - known:
        raise GrainlibError(f"--only takes one of {', '.join(sorted(known))}, not {', '.join(sorted(unknown))}.")
    return [threshold for threshold in names if not only or names[threshold] & set(only)]


def _print_summary(fields: "list[PhaseFieldMeasurement]", sample: "PhaseSampleMeasurement") -> None:
    for field in fields:
        typer.echo(f"{field.name}: " + ", ".join(f"{each.name} {each.area_percent:.2f} %" for each in field.phases[1:]))
        for warning in field.warnings:
            tell(f"  Warning: {warning}")
    for phase in sample.phases[1:]:
        interval = f" (95 % interval {phase.percent_low:.2f} to {phase.percent_high:.2f})" if len(fields) > 1 else ""
        typer.echo(f"Sample: {phase.name} {phase.area_percent.mean:.2f} %{interval}")
    for warning in sample.warnings:
        tell(f"  Warning: {warning}")
