"""Structure that is not grain boundaries: inside grains, or filling a field that has no grains to measure."""

import cv2
import numpy as np

from grainlib.learn.generate.canvas import Canvas, Field, blurred
from grainlib.learn.generate.cells import grow_grains
from grainlib.learn.generate.marks import discs


def add_inner_texture(canvas: Canvas, domains: Field, strength: float) -> None:
    """Mottle, speckle or slip lines, stronger in some grains than in others."""
    if canvas.chance(0.3):
        texture = stripes(canvas, domains, canvas.log_between(0.05, 0.2))
    else:
        texture = canvas.rough_noise(canvas.log_between(0.03, 0.25))
    if canvas.chance(0.5):
        texture = -2 * (texture - 0.6).clip(0)
    amounts = canvas.rng.random(251) ** canvas.between(0, 4)
    canvas.shade *= np.exp(strength * texture * canvas.per_region(domains, amounts))


def roughen_some_grains(canvas: Canvas, domains: Field, strength: float) -> None:
    """The etch attacks some orientations so hard that they turn dark with pits."""
    is_rough = canvas.per_region(domains, canvas.rng.random(251)) < canvas.between(0.05, 0.4)
    amounts = is_rough * canvas.per_region(domains, canvas.rng.uniform(0.3, 1, 241))
    pitting = (canvas.rough_noise(canvas.log_between(0.025, 0.09)) + canvas.between(-0.3, 1.2)).clip(0)
    canvas.shade *= np.exp(-strength * amounts * pitting)


def stripes(canvas: Canvas, regions: Field, spacing_in_grains: float) -> Field:
    """Streaks of unit variance, which run in a different direction in each region."""
    angles, (x, y) = canvas.rng.uniform(0, np.pi, 251), canvas.coordinates()
    steps = canvas.rng.lognormal(0, 0.35, 251) / max(spacing_in_grains * canvas.grain_px / 2, 1)
    cos, sin = canvas.per_region(regions, steps * np.cos(angles)), canvas.per_region(regions, steps * np.sin(angles))
    across = x * cos + y * sin + canvas.between(0, 1) * canvas.noise(8 * spacing_in_grains)
    along = (y * cos - x * sin) / canvas.log_between(5, 50)
    pattern = canvas.rng.standard_normal((128, 128), np.float32)
    return 1.4 * cv2.remap(pattern, across, along, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def needles(canvas: Canvas, length_in_grains: float, cover: float) -> Field:
    """Bundles of lens-shaped plates, as in martensite, with tones from -1 to 1."""
    rng, picture = canvas.rng, np.full(canvas.shape, 128, np.uint8)
    slenderness, bundle = canvas.log_between(4, 14), int(rng.integers(1, 6))
    count = min(canvas.count(cover * slenderness / length_in_grains**2 / bundle), picture.size // (60 * bundle))
    lengths = rng.lognormal(np.log(length_in_grains * canvas.grain_px / 2), 0.45, count)
    for centre, length, angle in zip(canvas.places(count), lengths, rng.uniform(0, np.pi, count), strict=True):
        along = length * np.array([np.cos(angle), np.sin(angle)])
        across = along[::-1] * (1, -1) / slenderness
        outline = 16 * np.array([along, across, -along, -across])
        for plate in range(bundle):
            corners = (outline + 16 * (centre + 2.2 * plate * across)).astype(np.int32)
            cv2.fillConvexPoly(picture, corners, (int(rng.integers(256)),), shift=4)
    return picture.astype(np.float32) / 128 - 1


def add_laths(canvas: Canvas) -> None:
    """The lightly etched martensite inside prior austenite grains."""
    laths = needles(canvas, canvas.log_between(0.15, 0.5), canvas.between(0.2, 1))
    laths = laths.clip(max=0) * (1 + 0.6 * canvas.rough_noise(0.07)).clip(0) if canvas.chance(0.7) else laths / 2
    canvas.shade *= np.exp(canvas.log_between(0.1, 0.7) * laths)


def fill_without_grains(canvas: Canvas) -> None:
    """Laths, lamellae, dendrite-like mazes, crowded particles or mere noise."""
    kind = canvas.rng.choice(["laths", "lamellae", "maze", "dispersion", "noise"], p=[0.38, 0.12, 0.1, 0.3, 0.1])
    picture: Field
    if kind == "laths":
        picture = 1.7 * needles(canvas, canvas.log_between(0.2, 2), canvas.between(1, 2.5))
        if canvas.chance(0.4):  # Outlined by the etch.
            picture -= canvas.between(0.2, 0.8) * cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((2, 2)))
        picture += canvas.between(0, 0.7) * canvas.rough_noise(canvas.log_between(0.05, 0.3))
    elif kind == "lamellae":
        colonies = grow_grains(canvas, canvas.grain_px * canvas.between(1, 3), ragged=True)
        picture = np.tanh(canvas.between(1, 3) * stripes(canvas, colonies, canvas.log_between(0.1, 0.4)))
    elif kind == "maze":
        picture = np.tanh(canvas.log_between(1, 6) * canvas.rough_noise(canvas.log_between(0.06, 0.4)))
    elif kind == "dispersion":
        radius = canvas.log_between(0.06, 0.36)
        count = canvas.count(canvas.between(0.1, 0.5) / (np.pi * radius**2))
        radii_px = canvas.grain_px * canvas.rng.lognormal(np.log(radius), 0.35, count)
        softness = blurred(discs(canvas, canvas.places(count), radii_px), 0.35 * radius * canvas.grain_px)
        picture = (softness > 0.55) * (-canvas.log_between(1, 10) if canvas.chance(0.7) else 2.0)
        if canvas.chance(0.5):  # They stand in relief, and their edges glow.
            picture += canvas.between(0.5, 3) * np.exp(-(((softness - 0.5) / canvas.between(0.08, 0.2)) ** 2))
    else:
        picture = canvas.rough_noise(canvas.log_between(0.02, 0.5))
    canvas.shade *= np.exp(canvas.log_between(0.06, 0.6) * blurred(picture, canvas.between(0.3, 1)))
