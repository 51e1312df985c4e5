"""The shapes of grains, and of the twins inside them."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from grainlib.learn.generate.canvas import Canvas, Field, blurred
from grainlib.segment.gaps import space_filled

_SMALLEST_SHARE = 0.025
"""Of the mean area. A smaller cell would be hidden under the lines around it, and nobody could count it."""


def grow_grains(canvas: Canvas, grain_px: float, ragged: bool = False) -> Field:
    """Labels, from 1, of a section through a polycrystal whose grains have a mean area near `grain_px` squared."""
    joined_share = canvas.between(0.05, 0.3) * canvas.chance(0.5 if ragged else 0.2)
    labels = _joined(canvas, _weighted_cells(canvas, grain_px * np.sqrt(1 - joined_share)), joined_share)
    if canvas.chance(0.75):
        labels = canvas.warped(labels, canvas.between(0.5, 1.5), canvas.between(0.02, 0.12))
    labels = _annealed(labels, grain_px * canvas.log_between(0.03, 0.17))
    if ragged:
        labels = canvas.warped(labels, canvas.between(0.15, 0.6), canvas.between(0.015, 0.08))
    is_visible = np.bincount(labels.ravel()) >= _SMALLEST_SHARE * grain_px**2
    return space_filled(labels * is_visible[labels]).clip(1)


def grow_patchy_grains(canvas: Canvas, ragged: bool) -> Field:
    """Coarse grains, some of which have given way to patches of fine ones, as in partly recrystallised metal."""
    coarse_size, fine_share = canvas.between(1.8, 4), canvas.between(0.25, 0.7)
    fine_size = np.sqrt(fine_share / (1 - (1 - fine_share) / coarse_size**2))
    coarse, fine = (grow_grains(canvas, size * canvas.grain_px, ragged) for size in (coarse_size, fine_size))
    in_patch = canvas.per_region(coarse, canvas.rng.random(251)) < fine_share
    is_kept = 2 * np.bincount(fine.ravel(), in_patch.ravel()) > np.bincount(fine.ravel())
    # What the fine grains leave of a patch goes to the nearest grain, so that no slivers remain.
    labels = np.where(is_kept[fine], fine + coarse.max(), coarse * ~in_patch)
    return space_filled(labels).clip(1)


def _weighted_cells(canvas: Canvas, grain_px: float) -> Field:
    """Cells around packed discs of log-normal size: the larger a disc, the further it reaches."""
    rng, (rows, columns) = canvas.rng, canvas.shape
    stretch = np.sqrt(canvas.log_between(1, 6) if canvas.chance(0.2) else canvas.between(1, 1.25))
    angle = canvas.between(0, np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    metric = np.diag([1 / stretch, stretch]) @ turn

    padded = np.array([columns, rows]) + 2 * grain_px
    tip_share = canvas.between(0, 0.3) * canvas.chance(0.75)
    count = max(int((1 - 0.7 * tip_share) * padded.prod() / grain_px**2), 4)
    radii = rng.lognormal(0, canvas.between(0.15, 0.7), count)
    if canvas.chance(0.12):  # Duplex: a few much coarser grains.
        radii[rng.random(count) < canvas.between(0.02, 0.1)] *= canvas.between(2, 4.5)
    radii = -np.sort(-radii) * grain_px / np.sqrt(np.pi * np.mean(radii**2))
    centres = rng.random((count, 2)) * padded - grain_px
    for _ in range(rng.integers(3, 12)):  # Move the discs that lie deep inside larger ones.
        distance, near = KDTree(centres @ metric.T).query(centres @ metric.T, min(count, 16))
        buried = ((near < near[:, :1]) & (distance < 0.85 * radii[near] + 0.4 * radii[:, None])).any(axis=1)
        centres[buried] = rng.random((buried.sum(), 2)) * padded - grain_px

    x, y = canvas.coordinates()
    lowest, labels = np.full(canvas.shape, np.inf, np.float32), np.ones(canvas.shape, np.int32)
    curved = canvas.chance(0.6)
    span = np.hypot(*np.linalg.inv(metric).T)

    def claim(label: int, centre: Field, reach_px: float, head_start: float) -> None:
        (left, top), (right, bottom) = np.maximum([centre - reach_px * span, centre + reach_px * span], 0).astype(int)
        window = np.s_[top:bottom, left:right]
        (a, b), (c, d) = (metric @ (np.eye(2) + rng.normal(0, 0.1 * curved, (2, 2)))).tolist()
        dx, dy = x[:, left:right] - float(centre[0]), y[top:bottom] - float(centre[1])
        squared = (a * dx + b * dy) ** 2 + (c * dx + d * dy) ** 2
        cost = (np.sqrt(squared) if curved else squared) - head_start
        np.copyto(labels[window], label, where=cost < lowest[window])
        np.minimum(lowest[window], cost, out=lowest[window])

    for label, (centre, radius) in enumerate(zip(centres, radii.tolist(), strict=True), start=1):
        claim(label, centre, radius + 1.4 * grain_px, 0.8 * radius if curved else radius**2)
    # A section also cuts the tips of grains that lie mostly above or below it: small cells where three others meet.
    junctions = np.argwhere((lowest == cv2.dilate(lowest, np.ones((5, 5)))) & np.isfinite(lowest))
    tips = rng.permutation(junctions)[: int(tip_share * rows * columns / grain_px**2)]
    for label, (row, column) in enumerate(tips, start=count + 1):
        lead = canvas.between(0.12, 0.45) * (grain_px if curved else 0.6 * grain_px**2)
        claim(label, np.array([column, row]), grain_px, lead - float(lowest[row, column]))
    return labels


def _joined(canvas: Canvas, labels: Field, share: float) -> Field:
    """Join about this share of the cells to a neighbour. Grains that grew in a transformation are seldom convex."""
    into, differs = np.arange(labels.max() + 1, dtype=np.int32), labels[:, 1:] != labels[:, :-1]
    pairs = np.column_stack([labels[:, 1:][differs], labels[:, :-1][differs]])
    for first, second in pairs[canvas.rng.permutation(len(pairs))[: int(share * len(into))]]:
        into[into == into[first]] = into[second]
    joined: Field = into[labels]
    return joined


def _annealed(labels: Field, sigma_px: float) -> Field:
    """One step of threshold dynamics, which bends boundaries towards meeting at 120° as surface tension does."""
    highest, result, margin = np.zeros(labels.shape, np.float32), labels.copy(), int(2 * sigma_px) + 1
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box:
            window = tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in box)
            share = blurred(labels[window] == label, sigma_px)
            np.copyto(result[window], label, where=share > highest[window])
            np.maximum(highest[window], share, out=highest[window])
    return result


def add_twins(canvas: Canvas, share: float) -> Field:
    """Regions of one orientation: twice the grain's label, plus one in its straight, parallel-sided twins."""
    rng, domains, crowding = canvas.rng, 2 * canvas.labels, 1 + canvas.chance(0.2)
    x, y = canvas.coordinates()
    for label, box in enumerate(ndimage.find_objects(canvas.labels), start=1):
        if not (box and canvas.chance(share)):
            continue
        grain = canvas.labels[box] == label
        dx, dy = x[:, box[1]] - x[:, box[1]].mean(), y[box[0]] - y[box[0]].mean()
        size_px, twin = np.sqrt(grain.sum()), np.zeros_like(grain)
        for _ in range(1 + canvas.chance(0.15)):
            angle = canvas.between(0, 2 * np.pi)
            across, along = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
            for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4]) * crowding):
                start = size_px * canvas.between(-0.45, 0.35)
                width = size_px * (2 if canvas.chance(0.15) else canvas.log_between(0.04, 0.4) / crowding)
                band = (across > start) & (across < start + width)
                if width < size_px and canvas.chance(0.25):  # It ends inside the grain.
                    band &= along + across * canvas.between(-0.6, 0.6) < size_px * canvas.between(-0.2, 0.3)
                twin |= band
        domains[box] += grain & twin
    return domains
