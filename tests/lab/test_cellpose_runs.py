from grainlib.lab import revisions, trained_models
from grainlib.lab.grain_runs import start_grain_run
from grainlib.lab.jobs import Queue
from grainlib.segment.cellpose_sam import CellposeSam
from tests.lab.fixtures import add_sample, add_segmented_field, squares
from tests.lab.test_training import finished
from tests.segment.test_cellpose_sam import write_checkpoint


def test_another_threshold_is_a_quick_job_that_does_not_run_the_network(store, admin, tmp_path, monkeypatch):
    field_id = add_segmented_field(store, admin, add_sample(store, admin), squares(shape=(80, 100))).field_id
    content = write_checkpoint(tmp_path / "cpsam").read_bytes()
    finished(store, trained_models.upload_model(store, admin, "Ours", content, "cpsam"))
    [model] = trained_models.list_models(store)
    assert finished(store, start_grain_run(store, admin, [field_id], model)).queue == Queue.SLOW

    monkeypatch.delattr(CellposeSam, "flows")
    again = start_grain_run(store, admin, [field_id], model, {"probability_threshold": 6})
    assert finished(store, again).queue == Queue.QUICK
    revision = revisions.current_revision(store, field_id)
    record = revisions.get_segmentation(store, revision.grains.segmentation_id).model
    assert (record.weights_sha256, record.parameters["probability_threshold"]) == (model.weights_sha256, 6)
    assert not revisions.load_grain_map(store, revision).labels.any()
