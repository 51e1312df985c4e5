"""`grainlib prepare` and `grainlib train`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from grainlib.cli.batch import slow_progress, tell
from grainlib.cli.image_options import UmPerPx
from grainlib.errors import GrainlibError

if TYPE_CHECKING:
    from grainlib.learn.plan import Plan
    from grainlib.learn.sets import Kind, LabelledField

WhatToFind = Annotated[Literal["grains", "phases"], typer.Argument(metavar="grains|phases")]
LabelledSet = Annotated[Path, typer.Argument(metavar="SET", help="A folder with images/ and labels/.")]


def prepare(
    source: Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder with images/ and boundary masks/.")],
    out: Annotated[Path, typer.Option(metavar="SET", help="Where to write images/, labels/ and splits.json.")],
    threshold: Annotated[int, typer.Option(help="Mask pixels above this grey level are inside grains.")] = 128,
    erosion_px: Annotated[int, typer.Option(max=100, help="The radius of the disc that erodes each grain.")] = 1,
    smallest_px: Annotated[int, typer.Option(help="Grains with a smaller area are dropped.")] = 200,
    bright_boundaries: Annotated[bool, typer.Option("--bright-boundaries", help="The masks' lines are white.")] = False,
    split: Annotated[
        list[int] | None, typer.Option(metavar="PERCENT", help="A split to make. [default: 5, 10, 25, 50, 75]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Shuffles the samples for the splits.")] = 0,
) -> None:
    """Stitch FIELD_ROW_COLUMN patches and turn their boundary masks into a labelled set."""
    from grainlib.learn.prepare import MaskSettings, prepare_set
    from grainlib.learn.splits import PAPER_PERCENTAGES

    settings = MaskSettings(threshold, erosion_px, smallest_px, bright_boundaries)
    for name, count in prepare_set(source, out, settings, split or PAPER_PERCENTAGES, seed, slow_progress()).items():
        typer.echo(f"{name}: {count} grains")


def train(
    kind: WhatToFind,
    folder: LabelledSet,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the weights. Scores go in FILE.json.")],
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="How long to train. [default: 3; cellpose-sam: 100 epochs]")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="grainnet, unet, cellpose-sam, or weights to go on from. [default: grainnet; for phases, unet]",
        ),
    ] = None,
    check: Annotated[Path | None, typer.Option(metavar="SET", help="Score on this set, and hold nothing out.")] = None,
    hold_out: Annotated[bool, typer.Option(help="Keep part of SET back to score the model on.")] = True,
    split: Annotated[int | None, typer.Option(metavar="PERCENT", help="Use one of `prepare`'s splits.")] = None,
    phase: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The name of phase 1, then of 2, and so on. Repeatable.")
    ] = None,
    um_per_px: UmPerPx = None,
) -> None:
    """Teach a model from labelled micrographs. After an interruption, the same command goes on where it stopped."""
    from dataclasses import asdict

    from grainlib.atomic import write_atomically
    from grainlib.learn import splits

    plan = _plan(kind, model, minutes, phase or [])
    if out.is_dir() or (plan.parent and out.resolve() == plan.parent.resolve()):
        raise GrainlibError(f"{out} cannot be written over. --out names a new file, such as alloy.safetensors.")
    out.parent.mkdir(parents=True, exist_ok=True)
    fields = read_fields(folder, kind, um_per_px)
    fields = fields if split is None else splits.take_split(fields, folder, split)
    learned, whole_fields = pictures_learned(plan.parent) if plan.parent else set(), fields
    held_out = read_fields(check, kind, um_per_px) if check else []
    if hold_out and not check:
        fields, held_out = splits.hold_out(fields, [field for field in fields if field.picture_digest in learned])
        if any(field in whole_fields and field.sample in {each.sample for each in fields} for field in held_out):
            tell("Warning: No sample is small enough to hold out whole. If its fields overlap, use --check instead.")
    learned |= {field.picture_digest for field in whole_fields if field not in held_out}
    splits.require_unseen(learned, held_out)

    from grainlib.learn import training
    from grainlib.segment.device import best_device

    estimate_s = plan.estimate_s(len(fields), sum(field.labels.size for field in held_out) / 1e6, best_device().type)
    length = f"{estimate_s / 3600:.1f} hours" if estimate_s > 7200 else f"{estimate_s / 60:.1f} minutes"
    tell_notice(plan.model, plan.parent)
    tell(f"Training {plan.model} on {len(fields)} field(s) takes about {length} on this {best_device().type.upper()}.")
    checkpoint = out.with_name(f"{out.name}.{_fingerprint(plan, fields)}.checkpoint")
    if checkpoint.exists():
        tell(f"Going on from {checkpoint}.")
    outcome = training.train(plan, fields, held_out, out, checkpoint=checkpoint, progress=slow_progress(10))
    origin = {"kind": kind, "model": plan.model, "parent": plan.parent and str(plan.parent), "set": str(folder)}
    record = {**origin, "verdict": outcome.verdict, **asdict(outcome), "pictures_learned": sorted(learned)}
    write_atomically(_record_of(out), json.dumps(record, indent=2).encode())
    checkpoint.unlink(missing_ok=True)
    typer.echo(f"Wrote {out}. {outcome.verdict}")


def read_fields(folder: Path, kind: "Kind", um_per_px: float | None) -> "list[LabelledField]":
    from grainlib.images.calibration import Calibration
    from grainlib.learn.sets import read_set

    fields = read_set(folder, kind, None if um_per_px is None else Calibration(um_per_px))
    for field in fields:
        for warning in field.micrograph.warnings:
            tell(f"Warning: {field.name}: {warning}")
    return fields


def pictures_learned(weights: Path) -> set[str]:
    """The digests of the pictures that a model and its parents trained on, if its record is still beside it."""
    try:
        return set(json.loads(_record_of(weights).read_bytes())["pictures_learned"])
    except (OSError, LookupError, TypeError, ValueError):
        return set()


def _record_of(weights: Path) -> Path:
    return Path(f"{weights}.json")


def tell_notice(model: str, weights: Path | None) -> None:
    """Say what is to be read before a model's own weights are downloaded."""
    from grainlib.segment.registry import MODELS

    if weights is None and MODELS[model].notice:
        tell(f"{model}: {MODELS[model].notice}")


def _plan(kind: "Kind", model: str | None, minutes: float | None, phases: list[str]) -> "Plan":
    from grainlib.learn.plan import TRAINABLE, Plan
    from grainlib.segment.model_files import UNET
    from grainlib.segment.registry import MODELS, model_for

    model = model or TRAINABLE[kind][0]
    name, parent = model_for(model) if kind == "grains" or model in MODELS else (UNET, Path(model))
    if phases and (kind == "grains" or parent):
        raise GrainlibError("--phase names the phases of a new phase model.")
    return Plan(kind, name, minutes, parent, ("matrix", *phases) if phases else ())


def _fingerprint(plan: "Plan", fields: "list[LabelledField]") -> str:
    """Names the checkpoint, so that it is never taken up by a run on other data or settings."""
    import hashlib

    data = [(field.digest, field.micrograph.calibration) for field in fields]
    return hashlib.sha256(repr((plan, data)).encode()).hexdigest()[:8]
