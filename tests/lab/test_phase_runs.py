import pytest

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.lab import fields, jobs, recipes, regions, results, revisions, runs
from grainlib.lab.access import NotAllowedError
from grainlib.lab.numbers import phase_numbers
from grainlib.lab.phase_runs import start_phase_run
from grainlib.lab.worker import run_pending
from grainlib.rules.recipe_files import load_recipe
from grainlib.segment.region_finder import RegionFinder
from grainlib.store.records import JobState, Kind, Role
from tests.lab.fixtures import add_sample, png
from tests.rules.scenes import discs, recipe_with

IN_MICROMETRES = recipe_with('class = "a"\nfrom = ["dark"]\nwhere.area_um2.above = 500', classes='["a"]')


def add_field(store, user, sample, radius=20):
    """Returns the field, and the percent of it in each of its two discs."""
    pixels, numbers = discs((radius, 30), (8, 30))
    field, _ = fields.add_field(store, user, sample.id, png(pixels), f"r{radius}.png")
    return field, [100 * (numbers == number).mean() for number in (1, 2)]


def test_saving_adds_a_version_only_for_a_change(store, admin):
    first = recipes.save_recipe(store, admin, load_recipe("porosity"), "Castings")
    assert recipes.save_recipe(store, admin, load_recipe("porosity"), " Castings ") == first
    recipes.save_recipe(store, admin, IN_MICROMETRES, "Castings", "By size")
    assert [recipes.title_of(each) for each in recipes.list_recipes(store)[:3]] == [
        "Castings v2",
        "Castings v1",
        "carbide",
    ]
    assert recipes.recipe_of(first).rules == load_recipe("porosity").rules


def test_a_viewer_cannot_save(store, team):
    with pytest.raises(NotAllowedError):
        recipes.save_recipe(store, team[Role.VIEWER], IN_MICROMETRES, "Mine")


def test_one_job_gives_each_sample_of_a_dataset_its_result(store, admin):
    samples = [add_sample(store, admin, name) for name in "AB"]
    added = [add_field(store, admin, sample, radius) for sample, radius in zip(samples, (20, 30), strict=True)]
    start_phase_run(store, admin, [field for field, _ in added], "porosity")
    run_pending(store)
    for sample, (_, percents) in zip(samples, added, strict=True):
        result = results.current_result(store, sample.id, Kind.PHASES)
        assert result.models == ("porosity",)
        assert (result.estimates[1].quantity, result.estimates[1].value) == ("pores", pytest.approx(sum(percents)))


def test_regions_are_found_once_until_the_exclusions_change(store, admin, monkeypatch):
    field, _ = add_field(store, admin, add_sample(store, admin))
    settings = load_recipe("porosity").regions
    regions.start_finding(store, admin, [field], settings)
    run_pending(store)
    monkeypatch.delattr(RegionFinder, "find")
    job = start_phase_run(store, admin, [field], "porosity")
    run_pending(store)
    assert jobs.get_job(store, job.id).state == JobState.DONE
    revision = revisions.set_exclusions(store, admin, revisions.current_revision(store, field.id), [Box(0, 0, 9, 9)])
    assert regions.regions_file(store, field, revision, settings) is None


def test_a_rule_in_micrometres_follows_the_scale(store, admin):
    sample = add_sample(store, admin)
    (scaled, percents), (unscaled, _) = (add_field(store, admin, sample, radius) for radius in (20, 30))
    revisions.set_scale_of_fields(store, admin, [scaled.id], Calibration(1.0))
    start_phase_run(store, admin, [scaled, unscaled], recipes.save_recipe(store, admin, IN_MICROMETRES, "Coarse"))
    run_pending(store)
    (run,) = runs.list_runs(store, sample.id)
    assert "has no scale" in run.failures[unscaled.id]
    assert results.get_result(store, run.result_id).estimates[1].value == pytest.approx(percents[0])

    revisions.set_scale_of_fields(store, admin, [scaled.id], Calibration(2.0))
    measured = phase_numbers(store, results.current_result(store, sample.id, Kind.PHASES)).fields[scaled.id]
    assert "Apply the recipe again" in " ".join(measured.warnings)
