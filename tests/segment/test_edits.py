from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from grainlib.errors import GrainlibError
from grainlib.segment.edits import Assign, Confirm, Exclude, Merge, Paint, Remove, Split
from grainlib.segment.grain_map import Doubt, GrainMap, PixelClass
from grainlib.segment.phase_map import PhaseMap


def squares():
    """Nine grains of 40 px, numbered 1 to 9 in reading order."""
    labels = np.kron(np.arange(1, 10).reshape(3, 3), np.ones((40, 40))).astype(np.int32)
    return GrainMap(labels, np.ones(labels.shape, np.uint8))


def areas(grain_map):
    return sorted(np.unique(grain_map.labels[grain_map.labels > 0], return_counts=True)[1].tolist())


def test_a_stroke_merges_the_grains_that_it_crosses():
    merged, words = Merge((((20, 20), (100, 20)),)).apply(squares())
    assert words == "Merged 3 grains"
    assert (merged.labels[:40] == 1).all() and (merged.labels[40:] == squares().labels[40:]).all()


def test_a_twin_band_between_two_grains_joins_only_the_one_it_is_told_to():
    labels = np.repeat([[1, 1, 2, 3, 3]], 10, axis=1).repeat(30, axis=0).astype(np.int32)
    merged, _ = Merge((((25, 15),), ((45, 15),))).apply(GrainMap(labels, np.ones(labels.shape, np.uint8)))
    assert merged.labels[0, ::10].tolist() == [1, 1, 2, 2, 2]


def test_a_merge_takes_a_grains_detached_pieces_along():
    grain_map = squares()
    grain_map.labels[110, 110] = 2
    assert 2 not in Merge((((20, 20), (60, 20)),)).apply(grain_map)[0].labels


@pytest.mark.parametrize("line", [((60, 35), (60, 85)), ((60, 44), (60, 60), (60, 76))], ids=["overshoots", "short"])
def test_a_line_splits_only_the_grain_that_it_crosses(line):
    split, words = Split(line).apply(squares())
    assert words == "Split a grain"
    assert areas(split) == pytest.approx([800, 800] + [1600] * 8, abs=40)
    assert split.labels.all() and split.labels[60, 50] != split.labels[60, 70]


def test_a_line_that_clips_a_neighbours_corner_leaves_it_whole():
    split, _ = Split(((33, 46), (44, 35), (60, 60), (60, 85))).apply(squares())
    assert (split.labels[:40] == squares().labels[:40]).all() and len(areas(split)) == 10


def test_a_removed_grain_can_be_given_back():
    pore, words = Remove(((60, 60),), PixelClass.SECOND_PHASE).apply(squares())
    assert words == "Marked a grain as pore or second phase"
    assert (pore.classes == PixelClass.SECOND_PHASE).sum() == (pore.labels == 0).sum() == 1600
    restored, _ = Assign((50, 50)).apply(pore)
    assert areas(restored) == [1600] * 9 and (restored.classes == PixelClass.GRAIN).all()


def test_an_area_is_excluded_from_grains_and_from_phases():
    exclude = Exclude(((-1, -1), (9, -1), (9, 19), (-1, 19)))
    grains, words = exclude.apply(squares())
    phases, _ = exclude.apply(PhaseMap(np.zeros((120, 120), np.uint8), ("matrix",)))
    assert words == "Excluded 200 px"
    assert ((grains.classes == PixelClass.EXCLUDED) == phases.excluded).all() and phases.excluded[:20, :10].all()


def test_a_dab_of_paint_is_a_disc():
    painted, words = Paint(((50, 40),), 20, 1).apply(PhaseMap(np.zeros((99, 99), np.uint8), ("matrix", "oxide")))
    assert words == "Painted oxide"
    assert painted.classes.sum() == pytest.approx(np.pi * 400, rel=0.03)
    assert np.argwhere(painted.classes).mean(axis=0) == pytest.approx((40, 50))
    twice, _ = Paint(((90, 90),), 0.5, 0).apply(painted)
    assert twice.painted.sum() == painted.classes.sum() + 1


def test_an_edit_drops_only_the_doubts_that_it_settles():
    between, elsewhere, within = Doubt(20, 40, -1, 0.4), Doubt(40, 20, -1, 0.3), Doubt(60, 60, 1, 0.2)
    grain_map = replace(squares(), doubts=(between, elsewhere, within))
    assert Merge((((20, 20), (60, 20)),)).apply(grain_map)[0].doubts == (elsewhere, within)
    assert Split(((60, 35), (60, 85))).apply(grain_map)[0].doubts == (between, elsewhere)
    assert Remove(((20, 20),)).apply(grain_map)[0].doubts == (within,)
    assert Confirm(elsewhere).apply(grain_map)[0].doubts == (between, within)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Merge((((20, 20), (30, 20)),)), "takes two grains"),
        (Merge((((20, 20),), ((100, 100),))), "do not touch"),
        (Split(((58, 58), (62, 62))), "Nothing was split"),
        (Split(((58, 58),)), "Nothing was split"),
        (Remove(((500, 500),)), "no grain there"),
        (Assign((5, 5)), "not yet a grain"),
        (Exclude(((1, 1), (5, 5), (9, 9))), "all the way around"),
        (Exclude(((-1, 5), (-9, 5), (-9, 50))), "outside the image"),
    ],
)
def test_an_edit_that_would_change_nothing_says_why(edit, message):
    with pytest.raises(GrainlibError, match=message):
        edit.apply(squares())


POINTS = st.lists(st.tuples(st.floats(-1, 120), st.floats(-1, 120)), min_size=1, max_size=5).map(tuple)
EDITS = st.one_of(
    st.builds(Merge, st.tuples(POINTS)), *(st.builds(kind, POINTS) for kind in (Split, Remove, Exclude))
) | st.builds(Assign, POINTS.map(lambda points: points[0]))


@given(st.lists(EDITS, max_size=8))
def test_edits_keep_a_map_consistent_and_leave_the_old_one_alone(edits):
    grain_map = squares()
    for edit in edits:
        adapter = TypeAdapter(type(edit))
        assert adapter.validate_json(adapter.dump_json(edit)) == edit
        grain_map.labels.flags.writeable = grain_map.classes.flags.writeable = False
        own = GrainMap(grain_map.labels.copy(), grain_map.classes.copy())
        try:
            grain_map, _ = edit.apply(grain_map)
        except GrainlibError:
            continue
        edit.apply(own, in_place=True)
        assert (own.labels == grain_map.labels).all() and (own.classes == grain_map.classes).all()
        assert ((grain_map.labels > 0) == (grain_map.classes == PixelClass.GRAIN)).all()
