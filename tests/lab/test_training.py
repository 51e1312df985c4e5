import sys

import numpy as np
import pytest
import torch

from grainlib.errors import GrainlibError
from grainlib.lab import bin as lab_bin
from grainlib.lab import evaluations, fields, jobs, revisions, trained_models, training
from grainlib.lab.access import NotAllowedError
from grainlib.lab.checked_fields import list_checked_fields, load_labelled
from grainlib.lab.grain_runs import start_grain_run
from grainlib.lab.job_context import working_folder
from grainlib.lab.phase_runs import start_phase_run
from grainlib.lab.worker import execute, run_pending
from grainlib.segment import edits
from grainlib.segment.grainnet import SHIPPED_WEIGHTS
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.records import JobState, Kind, Role, Verdict
from tests.lab.fixtures import DRAWN, add_sample, add_segmented_field, on_both_databases, png
from tests.learn.drawn import particles


def add_phase_field(store, user, sample, seed=0, names=("matrix", "carbide")):
    drawn = particles(seed)
    field, _ = fields.add_field(store, user, sample.id, png(drawn.micrograph.pixels), drawn.name)
    phases = PhaseMap(drawn.labels.astype(np.uint8), names)
    return revisions.import_map(store, user, revisions.current_revision(store, field.id), phases, DRAWN, "Imported")


def finished(store, job):
    run_pending(store)
    job = jobs.get_job(store, job.id)
    assert (job.state, job.error) == (JobState.DONE, None)
    return job


@on_both_databases
def test_only_what_a_person_has_checked_is_offered(store, admin):
    sample = add_sample(store, admin)
    ids = [add_segmented_field(store, admin, sample, seed=seed).field_id for seed in range(6)]
    finished(store, start_grain_run(store, admin, ids[:4], "watershed"))
    states = [revisions.current_revision(store, field_id) for field_id in ids]
    revisions.set_verdict(store, admin, states[1], Verdict.ACCEPTED)
    for state in states[2:4]:
        edited = revisions.edit_map(store, admin, state, revisions.load_grain_map(store, state), "Edited")
    revisions.set_verdict(store, admin, edited, Verdict.REJECTED, "Scratched")
    lab_bin.move_to_bin(store, admin, fields.get_field(store, ids[5]))

    checked = list_checked_fields(store, sample.dataset_id, Kind.GRAINS)
    assert {each.field.id: each.how for each in checked} == {
        ids[1]: "accepted",
        ids[2]: "corrected",
        ids[4]: "imported",
    }
    assert not list_checked_fields(store, sample.dataset_id, Kind.PHASES)


def test_a_painted_field_gives_its_strokes_and_an_accepted_one_all_of_the_recipes_output(store, admin):
    sample = add_sample(store, admin)
    field = fields.get_field(store, add_phase_field(store, admin, sample).field_id)
    finished(store, start_phase_run(store, admin, [field], "two-phase"))
    state = revisions.current_revision(store, field.id)
    stroke = edits.Paint(((10, 10), (60, 10)), 2, 0).apply(revisions.load_phase_map(store, state))
    state = revisions.edit_map(store, admin, state, *stroke)

    def known():
        return load_labelled(store, list_checked_fields(store, sample.dataset_id, Kind.PHASES))[0][0].known

    assert known()[10, 10:60].all() and not known()[14:].any()
    revisions.set_verdict(store, admin, state, Verdict.ACCEPTED, kind=Kind.PHASES)
    assert known().all()


def test_fields_with_other_phases_are_not_mixed(store, admin):
    sample = add_sample(store, admin)
    add_phase_field(store, admin, sample)
    add_phase_field(store, admin, sample, 1, ("matrix", "pore"))
    with pytest.raises(GrainlibError, match=r"particles1\.png has matrix, pore"):
        load_labelled(store, list_checked_fields(store, sample.dataset_id, Kind.PHASES))


def test_a_trained_model_is_listed_with_its_data_parent_and_scores(store, admin):
    sample = add_sample(store, admin)
    add_phase_field(store, admin, sample)
    checked = list_checked_fields(store, sample.dataset_id, Kind.PHASES)
    job = finished(store, training.start_training(store, admin, "First", "unet", checked, 0.002))
    [first] = trained_models.list_models(store, Kind.PHASES)
    assert job.output["loss"] == [list(point) for point in trained_models.outcome_of(first).loss]

    add_phase_field(store, admin, sample, 1)
    checked = list_checked_fields(store, sample.dataset_id, Kind.PHASES)
    with pytest.raises(GrainlibError, match="already a model called first"):
        training.start_training(store, admin, "first", first, checked)
    finished(store, training.start_training(store, admin, "Second", first, checked, 0.002))
    second, _ = trained_models.list_models(store)
    outcome = trained_models.outcome_of(second)
    assert (second.parent, len(outcome.trained_on)) == ("First", 2)
    assert outcome.held_out == ("Bar 1 / particles1.png (right-hand strip)",)
    assert outcome.before.keys() == outcome.after.keys() >= {"miou"}

    finished(store, start_phase_run(store, admin, [checked[0].field], second))
    assert revisions.load_phase_map(store, revisions.current_revision(store, checked[0].field.id)).names[1] == "carbide"
    finished(store, evaluations.start_evaluation(store, admin, [first, "two-phase"], checked))
    model, recipe = evaluations.entries_of(*evaluations.list_evaluations(store, Kind.PHASES))
    assert "trained on 1 of these" in model.caution
    assert (recipe.caution, len(recipe.pictures)) == (None, 2)


def test_training_goes_on_from_its_checkpoint_after_a_crash(store, admin, monkeypatch):
    sample = add_sample(store, admin)
    add_phase_field(store, admin, sample)
    checked = list_checked_fields(store, sample.dataset_id, Kind.PHASES)
    job = training.start_training(store, admin, "Carbides", "unet", checked, 0.002)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("grainlib.learn.loop.CHECKPOINT_EVERY_S", 0)
        patch.setattr("grainlib.learn.train_unet.save_network", lambda *_: sys.exit())
        run_pending(store)
    steps_done = torch.load(working_folder(store, job) / "checkpoint")["step"]

    steps_asked = []

    def share_spent(budget, seconds, steps):
        steps_asked.append(steps)
        return steps / (steps_done + 1)

    monkeypatch.setattr("grainlib.learn.loop.Budget.share_spent", share_spent)
    execute(store, "another worker", job.id, lambda _, work: work())
    [model] = trained_models.list_models(store)
    assert (steps_asked[0], trained_models.outcome_of(model).loss[-1][0]) == (steps_done, steps_done + 1)
    assert not any((store.folder / "jobs").iterdir())


@pytest.mark.parametrize(
    ("names", "numbers"), [("mba", [0, 2, 1]), ("xyz", [0, 1, 2]), ("amb", [1, 0, 2]), ("mbz", [0, 2, 1])]
)
def test_phases_are_matched_by_name_and_else_by_order(names, numbers):
    found = PhaseMap(np.array([[0, 1, 2]], np.uint8), tuple(names))
    assert evaluations._in_order(tuple("mab"), lambda *_: found, None, None).classes.tolist() == [numbers]


def test_a_model_that_cannot_run_does_not_stop_the_others(store, admin):
    sample = add_sample(store, admin)
    add_segmented_field(store, admin, sample)
    checked = list_checked_fields(store, sample.dataset_id, Kind.GRAINS)
    finished(store, evaluations.start_evaluation(store, admin, ["unet", "watershed"], checked))
    unet, watershed = evaluations.entries_of(*evaluations.list_evaluations(store, Kind.GRAINS))
    assert "no weights of its own" in unet.error
    assert watershed.found.scores["ap50"] > 0.9


def test_uploaded_weights_join_the_list_only_if_they_load(store, team):
    whole, analyst = SHIPPED_WEIGHTS.read_bytes(), team[Role.ANALYST]
    with pytest.raises(NotAllowedError):
        trained_models.upload_model(store, team[Role.VIEWER], "Theirs", whole, "theirs.safetensors")
    with pytest.raises(GrainlibError, match=r"cut\.safetensors is neither"):
        trained_models.upload_model(store, analyst, "Cut", whole[:-9], "cut.safetensors")
    renamed = trained_models.upload_model(store, analyst, "Odd", whole.replace(b"head.bias", b"head.sand"), "odd.bin")
    finished(store, trained_models.upload_model(store, analyst, "Theirs", whole, "theirs.safetensors"))
    assert jobs.get_job(store, renamed.id).error.startswith("odd.bin is not a model")
    [model] = trained_models.list_models(store)
    assert (model.name, model.architecture, model.created_by) == ("Theirs", "grainnet", "analyst")


def test_damaged_weights_are_never_run(store, admin):
    whole = SHIPPED_WEIGHTS.read_bytes()
    finished(store, trained_models.upload_model(store, admin, "Theirs", whole, "theirs.safetensors"))
    [model] = trained_models.list_models(store)
    store.files.path(model.weights_sha256).write_bytes(whole[:-1000] + bytes(1000))
    job = start_grain_run(store, admin, [add_segmented_field(store, admin, add_sample(store, admin)).field_id], model)
    run_pending(store)
    assert "is damaged" in jobs.get_job(store, job.id).error
