from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from grainlib.lab import bin, grain_runs, results, revisions, runs, samples
from grainlib.lab.worker import run_pending
from grainlib.store.columns import now
from grainlib.store.history import Search, list_choices, search_results, search_runs, search_samples
from grainlib.store.records import JobState, Kind, Verdict
from tests.lab.fixtures import add_sample, add_segmented_field, on_both_databases

pytestmark = on_both_databases


@pytest.fixture
def lab(store, admin):
    made = [
        add_sample(store, admin, "Bar 100%", alloy="316L", lot="A_1", tags={"anneal °C": "1050"}),
        add_sample(store, admin, "Bar 1000", alloy="316L", lot="AB1", notes="5 µm pores; O'Brien's"),
        add_sample(store, admin, "Плита", dataset="Trial", alloy="Ti-6Al-4V", treatment="Β anneal"),
    ]
    field_ids = [add_segmented_field(store, admin, sample).field_id for sample in made]
    grain_runs.start_grain_run(store, admin, field_ids[1:], "watershed")
    run_pending(store)
    results.current_result(store, made[0].id)
    return made


def names(store, **search):
    return [row.sample.name for row in search_samples(store, Search(**search)).rows]


def test_text_is_text_in_any_script_and_case(store, lab):
    expected = {
        "100%": ["Bar 100%"],
        "a_1": ["Bar 100%"],
        "ПЛИТА β": ["Плита"],
        "5 μm o'brien": ["Bar 1000"],
        "heat 316l WATERSHED": ["Bar 1000"],
        "1050": ["Bar 100%"],
        "'; DROP TABLE samples; --": [],
        "\\ \0": [],
        " ": ["Плита", "Bar 1000", "Bar 100%"],
    }
    assert {text: names(store, text=text) for text in expected} == expected


def test_filters_and_their_choices(store, lab):
    assert names(store, alloys=("316L",), lots=("AB1", "other")) == ["Bar 1000"]
    assert names(store, tags=("anneal °C",)) == ["Bar 100%"]
    assert names(store, dataset_ids=(lab[2].dataset_id,)) == ["Плита"]
    assert names(store, since=now() + timedelta(hours=1)) == names(store, kind=Kind.PHASES) == []
    assert search_results(store, Search(models=("watershed",))).total == 2
    assert search_results(store, Search(models=("water",))).total == 0
    choices = list_choices(store)
    assert (choices.alloys, choices.tags, choices.models) == (["316L", "Ti-6Al-4V"], ["anneal °C"], ["watershed"])


def test_pages_follow_on_and_two_sessions_can_read_together(store, lab):
    with ThreadPoolExecutor(2) as pool:
        pages = list(pool.map(lambda offset: search_samples(store, Search(), 2, offset), [0, 2]))
    assert [(page.total, len(page.rows)) for page in pages] == [(3, 2), (3, 1)]
    (last,) = pages[1].rows
    assert (last.sample, last.dataset_name, last.field_count) == (lab[0], "Heat 42", 1)
    assert last.results[Kind.GRAINS].estimates[0].value == pytest.approx(8.3335, abs=1e-3)


def test_a_run_keeps_the_result_that_it_ended_with(store, admin, lab):
    (row,) = search_runs(store, Search("trial")).rows
    assert (row.job.state, row.sample, row.dataset_name) == (JobState.DONE, lab[2], "Trial")
    revision = revisions.current_revision(store, row.run.field_ids[0])
    revisions.set_verdict(store, admin, revision, Verdict.REJECTED, "Scratched")
    newer = results.current_result(store, lab[2].id)
    assert search_runs(store, Search("trial")).rows[0].result.estimates == row.result.estimates != newer.estimates
    assert search_results(store, Search("trial")).rows == [newer]
    assert [each.id for each in search_results(store, Search("trial"), earlier=True).rows] == [newer.id, row.result.id]


def test_nothing_in_the_bin_is_found(store, admin, lab):
    bin.move_to_bin(store, admin, samples.get_dataset(store, lab[2].dataset_id))
    bin.move_to_bin(store, admin, lab[0])
    bin.move_to_bin(store, admin, runs.list_runs(store, lab[1].id)[0])
    assert names(store) == ["Bar 1000"]
    assert (search_runs(store, Search()).total, search_results(store, Search()).total) == (0, 1)
