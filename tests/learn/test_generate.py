import numpy as np
import pytest

from grainlib import GrainlibError, PixelClass
from grainlib.learn.generate import STYLES, generate_micrograph
from grainlib.learn.metrics import boundaries


@pytest.mark.parametrize("style", STYLES)
def test_every_style_is_seeded_and_consistently_labelled(style):
    first, again, other = (generate_micrograph(seed, (96, 128), 24, style, surround_chance=0.5) for seed in (5, 5, 6))
    assert first[0].pixels.shape == (96, 128, 3)
    assert np.array_equal(first[0].pixels, again[0].pixels)
    assert not np.array_equal(first[0].pixels, other[0].pixels)
    assert np.array_equal(first[1].labels > 0, first[1].classes == PixelClass.GRAIN)


def test_lines_lie_on_the_labels_boundaries():
    fields = [generate_micrograph(seed, (300, 300), 40) for seed in range(4)]
    grey, line = np.stack([each.grey for each, _ in fields]), np.stack([boundaries(each.labels) for _, each in fields])
    brightness = [np.roll(grey, shift, (1, 2))[line].mean() for shift in (-3, 0, 3)]
    assert brightness[1] < 0.9 * min(brightness[0], brightness[2])


def test_grains_have_about_the_size_asked_for():
    counts = [generate_micrograph(seed, (400, 400), 25)[1].labels.max() for seed in range(4)]
    assert np.mean(counts) == pytest.approx(16**2, rel=0.25)


def test_an_unknown_style_names_the_choices():
    with pytest.raises(GrainlibError, match="Choose one of: etched"):
        generate_micrograph(0, style="marble")
