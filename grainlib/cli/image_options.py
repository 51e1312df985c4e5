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

    from grainlib.images.reading import read_micrograph
    from grainlib.images.scale_bar import with_bar_scale

    micrograph = replace(read_micrograph(image.path, image.page), name=image.name)
    if scale_from_bar:
        micrograph = with_bar_scale(micrograph)
    elif um_per_px and not (micrograph.calibration or override_scale):
        micrograph = _checked_against_bar(micrograph, um_per_px)
    return with_typed_scale(micrograph, um_per_px, override_scale)


def with_typed_scale(micrograph: "Micrograph", um_per_px: float | None, override_scale: bool) -> "Micrograph":
    from grainlib.images.calibration import Calibration
    from grainlib.images.settling import with_scale

    settled = with_scale(micrograph, None if um_per_px is None else Calibration(um_per_px), override=override_scale)
    if micrograph.calibration and not settled.calibration:
        return settled.with_warning("Leave out --um-per-px to keep the file's scale, or add --override-scale.")
    return settled


def _checked_against_bar(micrograph: "Micrograph", um_per_px: float) -> "Micrograph":
    """A reading that nobody has confirmed cannot overrule a typed scale, but it can question it."""
    from grainlib.images.calibration import Calibration
    from grainlib.images.scale_bar import read_scale_bar
    from grainlib.images.settling import settle_scale

    reading = read_scale_bar(micrograph, search_everywhere=False)
    if reading is None or settle_scale(reading.calibration, Calibration(um_per_px))[0]:
        return micrograph
    return micrograph.with_warning(
        f"Check the scale: {um_per_px:.5g} µm/px is used, but the scale bar seems to read {reading.label}, which is "
        f"{reading.calibration.um_per_px:.5g} µm/px. Give --scale-from-bar instead, or add --override-scale."
    )
