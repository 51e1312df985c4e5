"""`grainlib inspect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grainlib.cli.batch import Batch, tell
from grainlib.cli.image_options import Page, read_field
from grainlib.errors import GrainlibError

if TYPE_CHECKING:
    from grainlib.images.micrograph import Micrograph


def inspect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Micrographs, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    page: Page = "all",
) -> None:
    """Show each image's size, its scale from metadata or a scale bar, and how much of it is excluded."""
    images, records = Batch.of(files, page, writes_outputs=False).images, []
    for image in images:
        try:
            records.append(_record(read_field(image, scale_from_bar=True)))
        except (GrainlibError, OSError) as error:
            tell(f"Error: {error}")
    typer.echo(json.dumps(records, indent=2) if as_json else "\n".join(map(_in_words, records)))
    if len(records) < len(images):
        raise typer.Exit(1)


def _record(micrograph: "Micrograph") -> dict[str, Any]:
    calibration = micrograph.calibration
    return {
        "file": micrograph.name,
        "width": micrograph.shape[1],
        "height": micrograph.shape[0],
        "um_per_px": calibration and calibration.um_per_px,
        "scale_source": calibration and calibration.source,
        "scale_detail": calibration and calibration.detail,
        "excluded_fraction": 0.0 if micrograph.excluded is None else float(micrograph.excluded.mean()),
        "warnings": micrograph.warnings,
    }


def _in_words(record: dict[str, Any]) -> str:
    scale = "{um_per_px:.5g} µm/px from {scale_source} ({scale_detail})" if record["um_per_px"] else "no scale"
    summary = "{file}: {width} × {height} px, " + scale + ", {excluded_fraction:.1%} excluded"
    return "\n  ".join([summary.format(**record), *record["warnings"]])
