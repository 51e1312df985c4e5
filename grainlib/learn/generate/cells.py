"""The shapes of grains, and of the twins inside them."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from grainlib.learn.generate.canvas import Canvas, Field, blurred


def grow_grains(canvas: Canvas, grain_px: float, ragged: bool = False) -> Field:
    """Labels, from 1, of a section through a polycrystal whose grains have a mean area near `grain_px` squared."""
    labels = _weighted_cells(canvas, grain_px)
    if canvas.chance(0.8):
        labels = _warped(canvas, labels, canvas.between(0.5, 1.5), canvas.between(0.02, 0.12))
    labels = _annealed(labels, grain_px * canvas.between(0.04, 0.17))
    if ragged:
        labels = _warped(canvas, labels, canvas.between(0.15, 0.5), canvas.between(0.02, 0.07))
    return labels


def _weighted_cells(canvas: Canvas, grain_px: float) -> Field:
    """Cells around packed discs of log-normal size: the larger a disc, the further it reaches."""
    rng, (rows, columns) = canvas.rng, canvas.shape
    stretch = np.sqrt(canvas.log_between(1, 4) if canvas.chance(0.22) else canvas.between(1, 1.25))
    angle = canvas.between(0, np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    metric = np.diag([1 / stretch, stretch]) @ turn

    padded = np.array([columns, rows]) + 2 * grain_px
    count = max(int(padded.prod() / grain_px**2), 4)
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
    for label, (centre, radius) in enumerate(zip(centres.tolist(), radii.tolist(), strict=True), start=1):
        reach = (radius + 1.3 * grain_px) * np.hypot(*np.linalg.inv(metric).T)
        (left, top), (right, bottom) = np.maximum([centre - reach, centre + reach], 0).astype(int)
        window = np.s_[top:bottom, left:right]
        (a, b), (c, d) = (metric @ (np.eye(2) + rng.normal(0, 0.1 * curved, (2, 2)))).tolist()
        dx, dy = x[:, left:right] - centre[0], y[top:bottom] - centre[1]
        squared = (a * dx + b * dy) ** 2 + (c * dx + d * dy) ** 2
        cost = np.sqrt(squared) - 0.8 * radius if curved else squared - radius**2
        np.copyto(labels[window], label, where=cost < lowest[window])
        np.minimum(lowest[window], cost, out=lowest[window])
    return labels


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


def _warped(canvas: Canvas, labels: Field, wavelength: float, amplitude: float) -> Field:
    x, y = (axis + canvas.rough_noise(wavelength) * amplitude * canvas.grain_px for axis in canvas.coordinates())
    warped = cv2.remap(labels.astype(np.float32), x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    return warped.astype(np.int32)


def add_twins(canvas: Canvas, share: float) -> Field:
    """Regions of one orientation: twice the grain's label, plus one in its straight, parallel-sided twins."""
    rng, domains = canvas.rng, 2 * canvas.labels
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
            for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4])):
                start = size_px * canvas.between(-0.45, 0.35)
                width = size_px * (2 if canvas.chance(0.15) else canvas.log_between(0.05, 0.4))
                band = (across > start) & (across < start + width)
                if width < size_px and canvas.chance(0.25):  # It ends inside the grain.
                    band &= along + across * canvas.between(-0.6, 0.6) < size_px * canvas.between(-0.2, 0.3)
                twin |= band
        domains[box] += grain & twin
    return domains
