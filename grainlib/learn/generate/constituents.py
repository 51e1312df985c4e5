"""What is in the specimen but is no grain: pores, graphite, pearlite and particles."""

import cv2
import numpy as np

from grainlib.learn.generate.canvas import Canvas, Field, blurred
from grainlib.learn.generate.cells import grow_grains
from grainlib.learn.generate.etch import draw_lines
from grainlib.learn.generate.marks import discs
from grainlib.learn.generate.texture import stripes
from grainlib.segment.grain_map import PixelClass


def add_pores(canvas: Canvas) -> None:
    """Round or ragged, and nearly black."""
    radius = canvas.log_between(0.17, 0.7)
    count = canvas.count(canvas.log_between(0.01, 0.2) / (np.pi * radius**2))
    radii_px = canvas.grain_px * canvas.rng.lognormal(np.log(radius), 0.35, count).clip(0.14)
    softness = blurred(discs(canvas, canvas.places(count), radii_px), 0.3 * radius * canvas.grain_px)
    pores = softness * (1 + canvas.between(0, 0.4) * canvas.rough_noise(0.6 * radius)) > 0.45
    shade = canvas.between(0.03, 0.28) * np.exp(canvas.between(0, 0.35) * canvas.rough_noise(0.1))
    if canvas.chance(0.25):  # Edges glow under the electron beam.
        canvas.shade *= 1 + canvas.between(0.3, 1.5) * blurred(pores, 0.04 * canvas.grain_px)
    canvas.cover(pores, float(canvas.colour[::8, ::8].mean()), shade, PixelClass.SECOND_PHASE)


def add_pearlite(canvas: Canvas) -> None:
    """Dark lamellar colonies, which take the place of some grains or fill the corners between them."""
    share = canvas.log_between(0.05, 0.7)
    if canvas.chance(0.35):  # So much that the ferrite is only a network around it.
        coarse = grow_grains(canvas, canvas.between(1.6, 3) * canvas.grain_px, ragged=True)
        walls = draw_lines(canvas, coarse, canvas.between(0.3, 0.7) * canvas.grain_px, 0.35)
        pearlite = blurred(walls, 0.1 * canvas.grain_px) + 0.3 * canvas.noise(0.5) < 0.5
    elif canvas.chance(0.6):
        rank = canvas.rng.random(int(canvas.labels.max()) + 1)
        pearlite = canvas.per_region(canvas.labels, rank) < share
    else:
        pearlite = _corners(canvas, share / 2) | (canvas.per_region(canvas.labels, canvas.rng.random(251)) < share / 2)
    if canvas.chance(0.6):
        pearlite = blurred(pearlite, 0.1 * canvas.grain_px) + 0.12 * canvas.rough_noise(0.25).clip(-3, 3) > 0.5
    colonies = grow_grains(canvas, canvas.grain_px * canvas.between(0.6, 1.6), ragged=True)
    lamellae = stripes(canvas, colonies, canvas.log_between(0.04, 0.17))
    lamellae += canvas.between(0, 1) * canvas.rough_noise(canvas.log_between(0.04, 0.15))
    # The coarser a colony's lamellae, the brighter it is, and the more of its ferrite shows as white streaks.
    coarseness = canvas.per_region(colonies, canvas.rng.random(251) ** 2 * canvas.between(0.2, 1))
    tones = canvas.between(0.18, 0.48) * (1 + coarseness) * np.exp(0.12 * canvas.rough_noise(0.5))
    shade = (tones * np.exp(lamellae * (canvas.between(0.08, 0.3) + 0.25 * coarseness))).clip(0, 1)
    canvas.cover(pearlite, np.exp(canvas.rng.normal(0, 0.04, 3)).astype(np.float32), shade, PixelClass.SECOND_PHASE)


def add_particles(canvas: Canvas) -> None:
    """Small grains of a much brighter phase."""
    areas = np.bincount(canvas.labels.ravel())
    chosen = (areas < canvas.grain_px**2 * canvas.between(0.3, 0.7)) & (canvas.rng.random(len(areas)) < 0.7)
    brightness = canvas.between(1.5, 2.2) * float(canvas.colour[::8, ::8].mean())
    canvas.cover(chosen[canvas.labels], brightness, canvas.shade, PixelClass.SECOND_PHASE)


def _corners(canvas: Canvas, share: float) -> Field:
    """About `share` of the field, where boundaries crowd together."""
    edges = cv2.morphologyEx(canvas.labels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    crowding = blurred(edges, 0.15 * canvas.grain_px) * np.exp(0.5 * canvas.noise(0.8))
    corners: Field = crowding > np.quantile(crowding[::4, ::4], 1 - share)
    return corners
