import pytest

from grainlib.images.calibration import Calibration
from grainlib.lab.fields import add_field
from grainlib.lab.revisions import current_revision
from grainlib.lab.scales import bar_reading, confirm_bar, give_scale, own_scale
from tests.images.drawn import etched, with_bar
from tests.lab.fixtures import add_sample, png


@pytest.fixture
def fields(store, admin):
    """Two with the same bar, one with another, and one with none."""
    sample = add_sample(store, admin)
    pictures = [with_bar(etched(n), "ticked strip", seed).pixels for n, seed in enumerate((0, 0, 1))] + [etched()]
    return [add_field(store, admin, sample.id, png(pixels), "a.png")[0] for pixels in pictures]


def sources(store, fields):
    states = [current_revision(store, field.id) for field in fields]
    return [state.calibration.source if state.calibration else state.scale_conflict and "disputed" for state in states]


def test_confirming_one_bar_confirms_only_those_that_read_the_same(store, admin, fields):
    confirm_bar(store, admin, current_revision(store, fields[0].id), bar_reading(store, fields[0]), fields)
    assert sources(store, fields) == ["scale bar", "scale bar", None, None]

    confirmed = own_scale(store, fields[0])
    give_scale(store, admin, fields[::3], Calibration(2 * confirmed.um_per_px))
    assert sources(store, fields) == ["disputed", "scale bar", None, "typed"]
    assert own_scale(store, fields[0]) == confirmed


def test_an_unconfirmed_bar_can_dispute_a_typed_scale_but_not_become_the_scale(store, admin, fields):
    give_scale(store, admin, fields, Calibration(bar_reading(store, fields[0]).calibration.um_per_px))
    assert sources(store, fields) == ["typed", "typed", "disputed", "typed"]
    assert own_scale(store, fields[2]) is None
