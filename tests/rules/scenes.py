"""Drawn micrographs whose phases are known exactly."""

import numpy as np
from skimage.draw import disk

from grainlib.images.micrograph import Micrograph
from grainlib.rules.phases import apply_recipe
from grainlib.rules.recipe_files import parse_recipe
from grainlib.segment.region_finder import RegionFinder


def discs(*radii_and_greys, shape=(120, 400), background=200, noise=0, seed=0):
    """Discs in a row, 80 px apart from (60, 40). Returns the pixels, and each disc's number from 1."""
    pixels, numbers = np.full(shape, float(background)), np.zeros(shape, np.int32)
    for index, (radius, grey) in enumerate(radii_and_greys):
        inside = disk((60, 40 + 80 * index), radius)
        pixels[inside], numbers[inside] = grey, index + 1
    return with_noise(pixels, noise, seed), numbers


def dispersion(count=2000, radius_px=3, greys=(200, 40), noise=4, seed=0):
    """Separate discs at jittered places, with edges blurred by sampling. Returns the pixels and their true share."""
    random, columns, pitch = np.random.default_rng(seed), 50, 16
    rows = count // columns
    centres = pitch / 2 + random.uniform(-2, 2, (2, rows, 1, columns, 1))
    fine = (np.arange(4 * pitch) + 0.5) / 4
    inside = np.hypot(fine[:, None, None] - centres[0], fine - centres[1]) < radius_px
    cover = inside.reshape(rows * pitch, 4, columns * pitch, 4).mean(axis=(1, 3))
    return with_noise(greys[0] + cover * (greys[1] - greys[0]), noise, seed), cover.mean()


def with_noise(pixels, noise, seed=0):
    return (pixels + np.random.default_rng(seed).normal(0, noise, pixels.shape)).round().clip(0, 255).astype(np.uint8)


def recipe_with(*rules, classes='["a", "b"]', regions="[regions.dark]\ncontrast_percent = 10\nsmooth_px = 0"):
    text = f"classes = {classes}\n{regions}\n" + "".join(f"[[rules]]\n{rule}\n" for rule in rules)
    return parse_recipe(text.encode(), "drawn.toml")


def regions_of(recipe, pixels, **details):
    return RegionFinder(recipe.regions).find(Micrograph(pixels, **details))


def phases_of(recipe, pixels, **details):
    return apply_recipe(recipe, regions_of(recipe, pixels, **details), details.get("calibration"))
