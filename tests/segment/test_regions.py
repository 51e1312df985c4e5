import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.rules.features import FEATURES, feature_values
from grainlib.segment.masks import cropped, distinct
from grainlib.segment.region_finder import RegionFinder
from grainlib.segment.region_settings import SOURCES, RegionSettings
from grainlib.segment.regions import Regions
from tests.rules.scenes import discs

FINDER = RegionFinder(RegionSettings(dark={"contrast_percent": 10, "smooth_px": 0}))


def test_features_of_a_frame_with_a_hole():
    pixels = np.full((100, 200), 200, np.uint8)
    pixels[10:30, 40:120] = 50
    pixels[18:22, 78:82] = 200
    regions = FINDER.find(Micrograph(pixels))
    assert [SOURCES[source] for source in regions.sources] == ["dark", "remainder", "remainder"]
    found = {name: feature_values(name, regions, regions.sources == 1, 128, None)[0] for name in FEATURES}
    expected = {
        "brightness": 128 * 50 / pixels.mean(),
        "background_contrast": -100 * 150 / pixels.mean(),
        "field_contrast": (50 - pixels.mean()) / pixels.std(),
        "surround_contrast": -150 / pixels.std(),
        "edge_contrast": -150 / pixels.std(),
        "texture": 0,
        "holes": 1,
        "area_px": 1584,
        "area_share": 1584 / 20000,
        "area_rank": 1,
        "solidity": 0.99,
        "aspect_ratio": 4,
        "x_share": 0.4,
        "y_share": 0.2,
        "margin_px": 10,
        "vertical_margin_px": 10,
        "width_share": 0.4,
        "height_share": 0.2,
        "height_px": 20,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_a_disc_is_round():
    features = FINDER.find(Micrograph(discs((25, 40))[0])).features
    assert features["circularity"][0] == pytest.approx(1, abs=0.03)
    assert features["diameter_px"][0] == pytest.approx(50, abs=0.5)


def test_overlapping_regions_are_exactly_their_pieces():
    pixels = np.random.default_rng(0).integers(0, 255, (50, 70), np.uint8)
    settings = RegionSettings(dark={"smooth_px": 2}, bright={"smooth_px": 1})
    regions = RegionFinder(settings).find(Micrograph(pixels))
    assert regions.members.sum(axis=0).max() == 2
    assert np.array_equal(regions.members @ regions.piece_areas_px, regions.features["area_px"])


def test_stored_regions_are_the_same_regions():
    regions = FINDER.find(Micrograph(discs((25, 40), (8, 90), noise=3)[0]))
    again = Regions.from_bytes(regions.to_bytes())
    assert np.array_equal(again.pieces, regions.pieces)
    assert (again.members != regions.members).nnz == 0
    np.testing.assert_equal(again.features, regions.features)
    assert again.model == regions.model


def test_a_wholly_excluded_field_is_refused():
    with pytest.raises(GrainlibError, match=r"All of a\.png is excluded"):
        FINDER.find(Micrograph(np.zeros((9, 9), np.uint8), "a.png", excluded=np.ones((9, 9), bool)))


def test_a_field_of_specks_past_the_limit_is_refused():
    chequers = (255 * (np.indices((800, 800)).sum(axis=0) % 2)).astype(np.uint8)
    with pytest.raises(GrainlibError, match="320,000 regions, and the limit is 300,000"):
        RegionFinder(RegionSettings(dark={"smooth_px": 0, "smallest_px": 1})).find(Micrograph(chequers))


def test_neighbouring_diagonal_laths_are_not_duplicates():
    rows, columns = np.indices((100, 100))
    lath, neighbour = abs(rows - columns) < 3, abs(rows - columns - 6) < 3
    masks = [cropped(lath, confidence=0.8), cropped(neighbour, confidence=0.7), cropped(lath, confidence=0.9)]
    assert distinct(masks, 0.8) == [2, 1]
