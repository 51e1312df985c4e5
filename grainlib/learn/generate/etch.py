"""What etching reveals: the tone of each grain and the lines between grains."""

import cv2
import numpy as np

from grainlib.learn.generate.canvas import Canvas, Field, blurred
from grainlib.learn.generate.styles import Style

_TABLE = 4099  # Entries in a table of random values; a prime, so that hashed pairs of labels spread over it.


def tone_grains(canvas: Canvas, style: Style, domains: Field) -> None:
    rng, contrast = canvas.rng, canvas.between(*style.contrast)
    tones = rng.uniform(-1.7, 1.7, (_TABLE, 1)) if canvas.chance(0.5) else 1 - rng.exponential(1, (_TABLE, 1))
    if canvas.chance(0.15):  # The etch stains some orientations and leaves the others alone.
        tones = np.where(tones < canvas.between(-1, 0.3), -1.7, 0.5) + canvas.between(0.05, 0.3) * tones
    log_colours = np.clip(tones, -3, 3) * contrast * rng.normal(1, 0.1, 3)
    if canvas.chance(style.tinted):
        hues = rng.normal(0, canvas.log_between(0.04, 0.3), (rng.integers(1, 4), 3))
        log_colours = log_colours + rng.uniform(-1.5, 1.5, (_TABLE, len(hues))) @ hues
    twins_show = style.line_depth[1] == 0 or canvas.chance(0.75)
    colours = np.exp(log_colours)
    if contrast > 0.3 and canvas.chance(0.4):  # The black level is set so low that some grains are quite black.
        colours = (colours - np.quantile(colours, canvas.between(0.05, 0.3))).clip(0.02)
    canvas.colour = canvas.per_region(domains if twins_show else canvas.labels, colours)
    if canvas.chance(style.strained):  # A bent lattice changes its tone gradually within a grain.
        amounts = canvas.per_region(canvas.labels, rng.normal(0, canvas.between(0.1, 0.5), _TABLE))
        drift = amounts * canvas.rough_noise(canvas.log_between(0.2, 1.2))
        canvas.colour *= np.exp(drift[..., None] * (log_colours.std(axis=0) * rng.normal(1, 0.3, 3)).astype(np.float32))


def etch_lines(canvas: Canvas, style: Style, domains: Field) -> None:
    depth, width_px = canvas.between(*style.line_depth), canvas.log_between(*style.line_width) * canvas.grain_px
    if depth == 0:
        return
    if style.contrast[1] < 0.3:  # With no contrast to go by, the lines have to be visible.
        depth = np.copysign(max(abs(depth), min(0.3, abs(style.line_depth[0]))), depth)
    unevenness = canvas.between(0.03, 0.5)
    lines = draw_lines(canvas, canvas.labels, width_px, unevenness)
    if canvas.chance(style.rounded):  # The groove opens out where boundaries meet.
        crowding = blurred(lines, width_px + canvas.between(0.02, 0.06) * canvas.grain_px)
        along = np.quantile(crowding[lines >= 0.5 * lines.max()], canvas.between(0.65, 0.92)) + 1e-3
        lines = np.maximum(lines, np.clip(8 * (crowding / along - 0.85), 0, 1))
    if canvas.chance(style.domed):
        canvas.shade *= 1 - canvas.between(0.2, 1) * depth * blurred(
            lines, canvas.between(0.04, 0.14) * canvas.grain_px
        )
    if canvas.chance(0.2):  # The etch has bitten deeper in some parts of the field.
        lines *= np.clip(0.85 + 0.35 * canvas.noise(canvas.between(2, 5)), 0.25, 1)
    if canvas.chance(style.broken):
        gaps = canvas.rough_noise(canvas.between(0.2, 0.9)) + canvas.between(0.7, 1.8)
        lines *= np.clip(gaps * canvas.log_between(0.7, 4), canvas.between(0, 0.25), 1)
    if canvas.chance(style.dotted):
        lines *= np.clip(canvas.noise(max(width_px / canvas.grain_px, 0.04)) + 0.7, 0.1, 1)
    if (domains & 1).any():
        twin_width_px = min(width_px, 0.07 * canvas.grain_px) * canvas.between(0.4, 1)
        twin_lines = draw_lines(canvas, domains, twin_width_px, unevenness, within=canvas.labels)
        lines = np.maximum(lines, twin_lines * min(canvas.between(0.1, 1.25), 1))
    if width_px > 0.08 * canvas.grain_px:  # Light glints in a wide groove.
        lines *= np.clip(1 - canvas.between(0, 0.3) * (canvas.noise(0.05) + 0.5), 0, 1)

    is_stepped = canvas.chance(style.stepped)
    canvas.shade *= 1 - depth * lines * (canvas.between(0.1, 0.6) if is_stepped else 1)
    if canvas.chance(style.halo):
        canvas.shade += canvas.between(0.1, 0.9) * depth * (blurred(lines, 1.2 * width_px + 1) - lines).clip(0)
    if is_stepped or canvas.chance(style.relief):
        steps = canvas.per_region(domains, canvas.rng.normal(0, canvas.between(0, 0.7) + 1.5 * is_stepped, _TABLE))
        _light_obliquely(canvas, steps - lines, width_px / 2 + 0.5, abs(depth) * canvas.between(0.2, 1))


def add_veins(canvas: Canvas, style: Style, subgrains: Field) -> None:
    """Faint scraps of sub-boundaries, which lead nowhere."""
    veins = draw_lines(canvas, subgrains, style.line_width[0] * canvas.grain_px, 0.4)
    veins *= (canvas.rough_noise(canvas.between(0.15, 0.5)) - canvas.between(0, 0.9)).clip(0, 1)
    canvas.shade *= 1 - canvas.between(0.2, 0.7) * style.line_depth[0] * veins


def draw_lines(
    canvas: Canvas, regions: Field, width_px: float, unevenness: float, within: Field | None = None
) -> Field:
    """Lines between regions, 0 to 1, each with its own depth and width; only those inside regions of `within`."""
    pair = np.zeros(canvas.shape, np.int32)
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        differs = regions[here] != regions[there]
        if within is not None:
            differs &= within[here] == within[there]
        first, second = regions[here][differs] % _TABLE, regions[there][differs] % _TABLE
        pair[here][differs] = (first * second + 31 * (first + second)) % _TABLE + 1
    if not pair.any():
        return np.zeros(canvas.shape, np.float32)
    distance, nearest = cv2.distanceTransformWithLabels(
        (pair == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    strength = canvas.rng.normal(0, unevenness, _TABLE + 1)[np.r_[0, pair[pair > 0]]]
    width = width_px * canvas.per_region(nearest, np.exp(strength * canvas.between(0.2, 1)))
    width *= 1 + canvas.between(0, 0.35) * canvas.rough_noise(canvas.between(0.1, 0.5)).clip(-2, 3)
    edge_px = 1 + canvas.between(0, 0.5) * width_px
    profile = np.clip((width / 2 - distance + 0.3) / edge_px + 0.5, 0, 1)
    lines = profile * canvas.per_region(nearest, np.clip(1 + 1.2 * strength, 0.15, 1))
    # A pair marks the pixel after the boundary, so the lines are moved half a pixel back onto it.
    return np.asarray(cv2.blur(lines, (2, 2), anchor=(0, 0)))


def _light_obliquely(canvas: Canvas, height: Field, sigma_px: float, strength: float) -> None:
    height, angle = blurred(height, sigma_px), canvas.between(0, 2 * np.pi)
    slope = np.cos(angle) * cv2.Sobel(height, -1, 1, 0) + np.sin(angle) * cv2.Sobel(height, -1, 0, 1)
    canvas.shade *= np.clip(1 + strength * sigma_px / 5 * slope, 0.1, 2)
