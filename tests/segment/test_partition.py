import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainlib.images.micrograph import Micrograph
from grainlib.segment.basins import drain
from grainlib.segment.full_size import at_full_size
from grainlib.segment.grain_map import PixelClass
from grainlib.segment.partition import by_threshold, partition
from grainlib.segment.tiles import tiles

JUDGE = by_threshold(0.5, smallest_px=10)


def strips(*strengths):
    """Upright basins 20 px wide, with borders of these strengths between them."""
    basins = np.tile(np.arange(len(strengths) + 1, dtype=np.int32).repeat(20) + 1, (30, 1))
    evidence = np.zeros(basins.shape, np.uint8)
    for index, strength in enumerate(strengths, start=1):
        evidence[:, 20 * index - 1 : 20 * index + 1] = round(255 * strength)
    return basins, evidence


@given(st.integers(1, 300), st.integers(1, 300), st.integers(8, 100), st.integers(0, 30))
def test_tiles_cover_each_pixel_once(rows, columns, size_px, margin_px):
    picture = np.arange(rows * columns).reshape(rows, columns)
    covered = np.zeros_like(picture)
    for tile in tiles(picture.shape, size_px, margin_px):
        covered[tile.own] += 1
        assert np.array_equal(picture[tile.seen][tile.own_in_seen], picture[tile.own])
    assert (covered == 1).all()


def test_basins_meet_on_the_ridges_across_tiles():
    rows, columns = np.ogrid[:1230, :1230]
    height = (abs(rows % 41 - 20) + abs(columns % 41 - 20)).astype(np.uint16)
    basins = drain(height, floors=np.zeros(height.shape, bool))
    assert np.bincount(basins.ravel()).tolist() == [0] + [41 * 41] * 30 * 30


def test_weak_borders_go_and_close_calls_become_doubts():
    basins, evidence = strips(0.95, 0.05, 0.55, 0.43)
    found = partition(basins, [evidence], JUDGE)
    assert found.labels[0, ::20].tolist() == [1, 2, 2, 3, 3]
    assert [(each.column, each.count_change) for each in found.doubts] == [(59, -1), (79, +1)]
    assert found.doubt[15, 59] > found.doubt[15, 79] > found.doubt[15, 19]


def test_a_gap_in_a_boundary_does_not_merge_its_grains():
    basins, evidence = strips(0.9)
    evidence[10:18] = 0
    assert partition(basins, [evidence], JUDGE).labels.max() == 2


def test_a_speck_joins_a_neighbour_but_what_is_no_grain_stays_out():
    basins, evidence = strips(0.9)
    basins[5:7, 5:7], evidence[3:9, 3:9], basins[20:] = 3, 255, 0
    labels = partition(basins, [evidence], JUDGE).labels
    assert labels[5, 5] == labels[0, 0] != labels[0, -1]
    assert not labels[20:].any()


@pytest.mark.parametrize("zoom", [0.5, 1, 2.4, 11])
def test_full_size_keeps_shares_and_exclusions(zoom):
    basins, evidence = strips(0.9, 0.52)
    basins[:, :20] = 0
    rows, columns = round(30 * zoom), round(60 * zoom)
    excluded = np.zeros((rows + 7, columns), bool)
    excluded[rows:] = True
    micrograph = Micrograph(np.zeros(excluded.shape, np.uint8), excluded=excluded)
    classes = np.where(basins, PixelClass.GRAIN, PixelClass.SECOND_PHASE).astype(np.uint8)

    grains = at_full_size(micrograph, partition(basins, [evidence], JUDGE), classes)

    assert np.array_equal(grains.classes == PixelClass.EXCLUDED, excluded)
    assert np.array_equal(grains.classes == PixelClass.GRAIN, grains.labels > 0)
    assert np.bincount(grains.labels[:rows].ravel()) / (rows * columns) == pytest.approx([1 / 3] * 3, abs=0.01)
    assert grains.doubts[0].column == pytest.approx(40 * zoom, abs=max(zoom, 1))
