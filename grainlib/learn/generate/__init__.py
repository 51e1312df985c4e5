"""Generated micrographs with exact labels. The same seed always gives the same picture."""

import cv2
import numpy as np
from skimage.measure import label

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.learn.generate import cells, constituents, etch, marks, surround, texture
from grainlib.learn.generate.camera import photograph
from grainlib.learn.generate.canvas import Canvas
from grainlib.learn.generate.styles import HELD_OUT_STYLES, STYLES, TRAINING_STYLES, Style
from grainlib.segment.grain_map import GrainMap, PixelClass

__all__ = ["HELD_OUT_STYLES", "STYLES", "TRAINING_STYLES", "generate_micrograph"]

_DRAWN_GRAIN_PX = 52  # Smaller grains are drawn enlarged and then reduced, so that thin lines are not jagged.


def generate_micrograph(
    seed: int,
    shape: tuple[int, int] = (768, 1024),
    grain_px: float = 48,
    style: str = "example",
    surround_chance: float = 0,
) -> tuple[Micrograph, GrainMap]:
    """An uncalibrated micrograph in one of `STYLES`, and the truth about it.

    The grains' mean area is about `grain_px` squared. `surround_chance` is that of a mount, and of a printed bar.
    """
    if style not in STYLES:
        raise GrainlibError(f"There is no style called {style!r}. Choose one of: {', '.join(STYLES)}.")
    zoom = float(np.clip(_DRAWN_GRAIN_PX / grain_px, 1, 2))
    canvas = Canvas(np.random.default_rng(seed), (round(shape[0] * zoom), round(shape[1] * zoom)), grain_px * zoom)
    look = STYLES[style]
    if look.grains:
        _draw_grains(canvas, look)
    else:
        texture.fill_without_grains(canvas)
        canvas.classes[:] = PixelClass.UNASSIGNED
    for chance, add in (
        (0.7 * look.marks, marks.add_pits),
        (0.2 * look.marks, marks.add_pits),
        (0.25 * look.marks, marks.add_squiggles),
        (0.3 * look.marks, marks.add_scratches),
        (0.2 * look.marks, marks.add_stains),
        (surround_chance, surround.add_mount),
        (surround_chance, surround.add_print),
    ):
        if canvas.chance(chance):
            add(canvas)
    pixels = photograph(canvas, shape, look.colour_cast)
    return Micrograph(pixels, f"generated-{style}-{seed}"), _truth(canvas, shape)


def _draw_grains(canvas: Canvas, style: Style) -> None:
    if style.reveals_grains:  # Grains that nothing reveals are one.
        ragged = canvas.chance(style.ragged)
        if canvas.chance(style.patchy):
            canvas.labels = cells.grow_patchy_grains(canvas, ragged)
        else:
            canvas.labels = cells.grow_grains(canvas, canvas.grain_px, ragged)
    domains = cells.add_twins(canvas, canvas.between(*style.twinned_share) * canvas.chance(style.twinned))
    etch.tone_grains(canvas, style, domains)
    if canvas.chance(style.cells):
        network = cells.grow_grains(canvas, canvas.grain_px / 2)
        canvas.shade *= 1 - 0.6 * etch.draw_lines(canvas, network, 0.04 * canvas.grain_px, 0.1)
    etch.etch_lines(canvas, style, domains)
    if canvas.chance(style.veined):
        etch.add_veins(
            canvas, style, cells.grow_grains(canvas, canvas.between(0.5, 0.9) * canvas.grain_px, ragged=True)
        )
    visibility = max(*np.abs(style.line_depth), 2 * style.contrast[1])
    if canvas.chance(style.textured / 3):
        texture.roughen_some_grains(canvas, domains, visibility * canvas.log_between(0.08, 0.45))
    if canvas.chance(style.textured):
        texture.add_inner_texture(canvas, domains, visibility * canvas.log_between(0.02, 0.3))
    for chance, add in (
        (style.lath_filled, texture.add_laths),
        (style.particles, constituents.add_particles),
        (style.pearlite, constituents.add_pearlite),
        (style.pores, constituents.add_pores),
    ):
        if canvas.chance(chance):
            add(canvas)


def _truth(canvas: Canvas, shape: tuple[int, int]) -> GrainMap:
    labels, classes = (
        cv2.resize(each, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for each in (canvas.labels, canvas.classes)
    )
    # A grain that the frame or a pore has cut in two is two grains to anyone who sees only the picture.
    pieces = label(np.where(classes == PixelClass.GRAIN, labels, 0), connectivity=2)
    return GrainMap(pieces.astype(np.int32), classes.astype(np.uint8))
