"""The options that every command which reads micrographs shares."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from grainlib.images.inputs import ImageInput
    from grainlib.images.micrograph import Micrograph


def _scale(text: str) -> float:
    from grainlib.errors import GrainlibError
    from grainlib.images.units import parse_um_per_px

    try:
        return parse_um_per_px(text)
    except GrainlibError as error:
        raise typer.BadParameter(str(error)) from error


UmPerPx = Annotated[
    float | None,
    typer.Option(
        "--um-per-px",
        parser=_scale,
        metavar="X",
        help="µm per pixel, for files that record no scale. It may carry its own unit, as in '2.26 px/um'.",
    ),
]
ScaleFromBar = Annotated[
    bool, typer.Option("--scale-from-bar", help="Trust the reading of a burned-in scale bar; see `grainlib inspect`.")
]
OverrideScale = Annotated[
    bool, typer.Option("--override-scale", help="Use --um-per-px even where a file records another scale.")
]
Page = Annotated[str | None, typer.Option("--page", metavar="N|all", help="Which image to take from a stack.")]


def read_field(
    image: "ImageInput", um_per_px: float | None = None, scale_from_bar: bool = False, override_scale: bool = False
) -> "Micrograph":
    """Read one input, and settle its scale as the options say."""
    from dataclasses import replace

    from grainlib.images.calibration import Calibration
    from grainlib.images.reading import read_micrograph
    from grainlib.images.settling import with_scale

    micrograph = replace(read_micrograph(image.path, image.page), name=image.name)
    if scale_from_bar:
        from grainlib.images.scale_bar import with_bar_scale

        micrograph = with_bar_scale(micrograph)
    return with_scale(micrograph, None if um_per_px is None else Calibration(um_per_px), override=override_scale)
