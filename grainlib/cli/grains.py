"""`grainlib grains` and `grainlib measure`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grainlib.cli.batch import Batch, slow_progress, tell
from grainlib.cli.image_options import OverrideScale, Page, ScaleFromBar, UmPerPx, read_field, with_typed_scale
from grainlib.cli.learn import tell_notice
from grainlib.errors import GrainlibError
from grainlib.images.calibration import ScaleSource
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS, Method

if TYPE_CHECKING:
    from grainlib.images.inputs import ImageInput
    from grainlib.measure.field import FieldMeasurement
    from grainlib.measure.sample import SampleMeasurement
    from grainlib.segment.registry import GrainModel


def _automatic_method(text: str) -> Method:
    choices = [method.value for method in Method if method is not Method.MANUAL]
    if (name := text.lower().replace("-", "_")) not in choices:
        raise typer.BadParameter(f"choose one of {', '.join(choices)}, not {text!r}.")
    return Method(name)


TargetGrains = Annotated[int, typer.Option(min=1, help="How many whole grains the Jeffries circle holds.")]
CountingMethod = Annotated[
    Method,
    typer.Option(
        parser=_automatic_method,
        metavar="NAME",
        help="Which count gives the sample's G: whole_field, circle, heyn, hilliard or abrams.",
    ),
]
Accepted = Annotated[
    list[str] | None,
    typer.Option("--accept", metavar="FILE", help="Count this field in the sample although it is flagged. Repeatable."),
]


def grains(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="One sample's fields: files or a folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write labels, overlays and tables.")],
    um_per_px: UmPerPx = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FILE", help="A model's name or weights file. [default: grainnet]")
    ] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="Weights for the model that is named.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the model. Repeatable.")
    ] = None,
    method: CountingMethod = Method.WHOLE_FIELD,
    target_grains: TargetGrains = DEFAULT_TARGET_GRAINS,
    accept: Accepted = None,
    scale_from_bar: ScaleFromBar = False,
    override_scale: OverrideScale = False,
    page: Page = None,
) -> None:
    """Find the grains in micrographs, and give the sample's grain size."""
    from grainlib.measure.field import measure_field
    from grainlib.report.output import LABELS, OVERLAY, PIXELS, grain_image_files, write_files, write_grain_results

    batch = Batch.of(images, page)
    accepted = _accepted(batch, accept)
    batch.prepare_folder(out, [LABELS, PIXELS, OVERLAY])
    segmenter = _load(model, weights, settings or [])

    def work(image: "ImageInput") -> "FieldMeasurement":
        micrograph = read_field(image, um_per_px, scale_from_bar, override_scale)
        grain_map = segmenter.segment(micrograph, slow_progress())
        field = measure_field(
            grain_map,
            micrograph.calibration,
            name=image.name,
            target_grains=target_grains,
            accepted=image in accepted,
            warnings=micrograph.warnings,
        )
        write_files(out, grain_image_files(micrograph, grain_map, field, method), image.stem)
        return field

    fields, sample = _combine(batch, batch.run(work), method)
    write_grain_results(out, fields, sample, {"model": asdict(segmenter.record), **batch.provenance})
    _print_summary(fields, sample)
    batch.finish()


def measure(
    labels: Annotated[list[Path], typer.Argument(metavar="LABELS...", help="One sample's label images, or a folder.")],
    um_per_px: UmPerPx = None,
    target_grains: TargetGrains = DEFAULT_TARGET_GRAINS,
    method: CountingMethod = Method.WHOLE_FIELD,
    as_json: Annotated[bool, typer.Option("--json", help="Print what `grains` writes to results.json.")] = False,
    accept: Accepted = None,
    override_scale: OverrideScale = False,
    page: Page = None,
) -> None:
    """Give the grain size of label images, in which each grain has its own number and 0 is no grain."""
    from grainlib.images.reading import read_labels, read_micrograph
    from grainlib.measure.field import measure_field
    from grainlib.measure.labels import grain_map_from_labels
    from grainlib.report.grain_tables import grain_document
    from grainlib.report.label_images import read_refusal
    from grainlib.report.output import OVERLAY, PIXELS, results_json

    batch = Batch.of(labels, page, writes_outputs=False)
    companions = {_beside(image.path, ending) for image in batch.images for ending in (PIXELS, OVERLAY)}
    batch.images = [image for image in batch.images if image.path not in companions]
    accepted = _accepted(batch, accept)

    def work(image: "ImageInput") -> "FieldMeasurement":
        classes_file = _beside(image.path, PIXELS)
        classes = read_labels(classes_file) if classes_file.is_file() else None
        grain_map = grain_map_from_labels(read_labels(image.path, image.page), classes)
        scaled = with_typed_scale(read_micrograph(image.path, image.page, exclusions=()), um_per_px, override_scale)
        return measure_field(
            replace(grain_map, refusal=read_refusal(image.path)),
            scaled.calibration,
            name=image.name,
            target_grains=target_grains,
            accepted=image in accepted,
            warnings=scaled.warnings,
        )

    fields, sample = _combine(batch, batch.run(work), method)
    if as_json:
        typer.echo(results_json(grain_document(fields, sample) | batch.provenance), nl=False)
    else:
        _print_summary(fields, sample)
    batch.finish()


def _beside(labels: Path, ending: str) -> Path:
    """The file that `grains` writes with this label image."""
    return labels.with_name(labels.stem.removesuffix("_labels") + ending)


def _accepted(batch: Batch, names: list[str] | None) -> "set[ImageInput]":
    accepted = set()
    for name in names or []:
        named = {image for image in batch.images if Path(name).name in (image.name, image.stem)}
        if not named:
            raise GrainlibError(f"--accept names {name!r}, which is not one of the inputs.")
        accepted |= named
    return accepted


def _load(model: str | None, weights: Path | None, settings: list[str]) -> "GrainModel":
    from grainlib.segment.registry import DEFAULT_MODEL, MODELS, load_model, model_for

    name, own_weights = model_for(model or DEFAULT_MODEL)
    if own_weights and weights:
        raise GrainlibError("Give one weights file: either as --model, or as --weights with the model's name.")
    parameters = dict(map(_setting, settings))
    tell_notice(name, own_weights or weights)
    loaded = load_model(name, own_weights or weights, slow_progress(), **parameters)
    if (seconds := MODELS[name].cpu_seconds_per_megapixel) >= 1:
        tell(f"{name} runs on {loaded.record.device}. On two CPU cores it takes about {seconds:.0f} s a megapixel.")
    return loaded


def _setting(text: str) -> tuple[str, float | str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise GrainlibError(f"--set takes NAME=VALUE, not {text!r}.")
    try:
        return name.replace("-", "_"), float(value)
    except ValueError:
        return name.replace("-", "_"), value


def _combine(
    batch: Batch, fields: "list[FieldMeasurement]", method: Method
) -> "tuple[list[FieldMeasurement], SampleMeasurement]":
    from grainlib.measure.sample import measure_sample

    fields = list(_with_copies_flagged(fields))
    sample = measure_sample(fields, method)
    warnings = [*batch.warnings, *sample.warnings]
    typed = [field for field in fields if field.calibration and field.calibration.source is ScaleSource.TYPED]
    if len({field.shape[1] for field in typed}) > 1:
        warnings.append("These images differ in width. Check that --um-per-px is right for them all.")
    return fields, replace(sample, warnings=tuple(warnings))


def _with_copies_flagged(fields: "list[FieldMeasurement]") -> "Iterator[FieldMeasurement]":
    """Known by their grains and not by their bytes, because a TIFF often lies beside a PNG of itself."""
    first_with_grains: dict[object, FieldMeasurement] = {}
    for field in fields:
        counts = field.calibration is not None and not field.is_left_out
        first = first_with_grains.setdefault(field.grains, field) if counts else field
        yield field if first is field else field.with_flag(f"This is a copy of {first.name}, and not another field.")


def _print_summary(fields: "Sequence[FieldMeasurement]", sample: "SampleMeasurement") -> None:
    from grainlib.measure.grain_size import format_g
    from grainlib.measure.sample import counted_in, field_count
    from grainlib.measure.statistics import count_of
    from grainlib.report.wording import describe_g

    for field, g_in_sample in zip(fields, sample.field_g, strict=True):
        count = field_count(field, sample.method) or field.whole_field
        counted = count_of(round(counted_in(count), 2), sample.method.counts)
        left_out = ", left out" if g_in_sample is None else ""
        typer.echo(f"{field.name}: G {format_g(count.g, 2)}, {counted}{left_out}")
        for warning in field.warnings:
            tell(f"  Warning: {warning}")
    typer.echo(f"Sample: {describe_g(sample)}")
    for warning in sample.warnings:
        tell(f"  Warning: {warning}")
