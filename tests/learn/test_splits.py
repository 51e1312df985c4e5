from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grainlib.images.micrograph import Micrograph
from grainlib.learn.sets import LabelledField
from grainlib.learn.splits import hold_out, nested_splits


def fields_of(samples, unpainted=None):
    blank = np.zeros((10, 100), np.uint8)
    return [
        LabelledField(Micrograph(blank, str(index)), np.indices((10, 100))[0] % 2, unpainted=unpainted, sample=sample)
        for index, sample in enumerate(samples)
    ]


def test_forty_fields_split_as_in_the_paper():
    assert [len(split) for split in nested_splits([str(n) for n in range(40)]).values()] == [2, 4, 10, 20, 30]


@given(st.text("abcdefgh", min_size=1, max_size=40), st.integers(0, 99))
def test_splits_nest_and_keep_samples_whole(samples, seed):
    splits = nested_splits(list(samples), seed=seed)
    assert all(set(small) <= set(large) for small, large in pairwise(splits.values()))
    for percentage, split in splits.items():
        chosen = {samples[index] for index in split}
        assert len(split) == sum(sample in chosen for sample in samples) >= len(samples) * percentage / 100


def test_a_whole_sample_is_held_out():
    kept, spared = hold_out(fields_of("aabbccddee"))
    assert (len(kept), len(spared)) == (8, 2)
    assert not {field.sample for field in kept} & {field.sample for field in spared}


def test_one_large_sample_spares_single_fields():
    assert [len(side) for side in hold_out(fields_of("a" * 7))] == [6, 1]


def test_a_small_set_spares_a_fifth_of_what_is_painted():
    unpainted = np.tile(np.arange(100) >= 50, (10, 1))
    kept, strips = hold_out(fields_of("ab", unpainted))
    assert [field.known.sum() for field in (*kept, *strips)] == [390, 390, 110, 110]


def test_the_only_stroke_of_a_phase_is_never_held_out():
    [field] = fields_of("a", np.zeros((10, 100), bool))
    field.labels[:, 95:] = 2
    assert hold_out([field]) == ([field], [])


def test_a_strip_of_bare_matrix_is_no_test():
    [field] = fields_of("a")
    field.labels[:, 50:] = 0
    assert hold_out([field]) == ([field], [])
