import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from cellpose.dynamics import masks_to_flows_gpu

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_labels
from grainlib.learn.metrics import grain_scores
from grainlib.segment import weights
from grainlib.segment.cellpose_sam import FLOW_GAIN, empty_network, grains_from_flows, read_checkpoint
from grainlib.segment.cellpose_settings import CellposeSettings
from grainlib.segment.grain_map import PixelClass
from grainlib.segment.registry import load_model, model_for


def write_checkpoint(path, blocks=0):
    """Cellpose's own network and file format, with few blocks and random numbers."""
    generator = torch.Generator().manual_seed(0)
    shapes = empty_network(blocks).state_dict()
    tensors = {name: 0.02 * torch.randn(tensor.shape, generator=generator) for name, tensor in shapes.items()}
    tensors |= {"W2": torch.eye(192).reshape(shapes["W2"].shape), "diam_mean": torch.tensor([30.0])}
    tensors["encoder.neck.3.weight"] += 1
    torch.save(tensors, path)
    return path


def true_flows(labels):
    labels = np.unique(np.append(0, labels), return_inverse=True)[1][1:].reshape(labels.shape)
    flows = masks_to_flows_gpu(labels)[0]
    return np.stack([*FLOW_GAIN * flows, np.where(labels > 0, 4, -4)]).astype(np.float16)


def recovered(flows, **settings):
    return grains_from_flows(flows, Micrograph(np.zeros(flows.shape[1:], np.uint8)), CellposeSettings(**settings))


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("cellpose") / "cpsam", blocks=1)


@pytest.fixture(scope="module")
def picture():
    return Micrograph(np.random.default_rng(0).integers(90, 160, (120, 150), np.uint8))


def test_real_labels_are_recovered_from_their_flows(reference_data):
    labels = read_labels(reference_data / "grains/316l-test/labels/RG14.png")[:600:3, :900:3]
    found = recovered(true_flows(labels))
    scores = grain_scores(labels, found.labels)
    assert scores["ap50"] > 0.9
    assert scores["unlabelled"] < 0.03


def test_large_grains_enclosed_grains_and_pores_all_survive():
    labels = np.ones((80, 120), np.int32)
    labels[:, 90:], labels[8:23, 8:23], labels[45:75, 55:85] = 2, 3, 0
    found = recovered(true_flows(labels))
    assert len({found.labels[place] for place in ((40, 20), (40, 100), (15, 15))} - {0}) == 3
    assert found.classes[60, 70] == PixelClass.UNASSIGNED


def test_a_grain_longer_than_the_usual_steps_is_whole():
    down, across = np.mgrid[-10:10, -450:450] + 0.5
    towards_centre = -FLOW_GAIN * np.stack([down, across]) / np.hypot(down, across).clip(1)
    assert (recovered(np.stack([*towards_centre, np.ones(down.shape)])).labels == 1).all()


def test_thresholds_rederive_and_what_they_drop_is_unassigned():
    labels = np.arange(1, 10).reshape(3, 3).repeat(30, 0).repeat(30, 1)
    flows = true_flows(labels)
    flows[2][labels == 1] = 1
    flows[:2, labels == 9] *= 0.2
    assert recovered(flows).labels.all()
    assert recovered(flows, probability_threshold=2).classes[10, 10] == PixelClass.UNASSIGNED
    assert recovered(flows, flow_threshold=0.4).classes[80, 80] == PixelClass.UNASSIGNED


def test_the_whole_path_matches_cellposes_own_network(checkpoint, picture):
    from cellpose import transforms

    model, told = load_model(*model_for(str(checkpoint))), []
    planes = np.pad(transforms.normalize99(picture.pixels), [(0, 136), (0, 106)])
    with torch.no_grad():
        expected = read_checkpoint(checkpoint).eval()(torch.from_numpy(planes)[None, None])[0][0, :, :120, :150]
    assert np.corrcoef(model.flows(picture).ravel(), expected.ravel())[0, 1] > 0.99
    assert model.segment(picture, lambda _, activity: told.append(activity)).labels.shape == picture.shape
    assert "tile 1 of 1" in told[0]
    assert (model.record.name, model.record.parameters["flow_threshold"]) == ("cellpose-sam", 0)


def test_a_data_bar_changes_nothing(tmp_path, picture):
    model = load_model("cellpose-sam", write_checkpoint(tmp_path / "cpsam"), diameter_px=15)
    barred = np.pad(picture.pixels, [(0, 30), (0, 0)])
    flows = model.flows(replace(picture, pixels=barred, excluded=barred == 0))
    assert flows.shape == (3, 240, 300)
    np.testing.assert_array_equal(flows, model.flows(picture))


def test_the_stock_architecture_is_built():
    assert sum(each.numel() for each in empty_network(24).parameters()) == pytest.approx(305e6, rel=0.01)


def test_a_missing_tensor_is_refused_and_not_left_random(tmp_path):
    tensors = torch.load(write_checkpoint(tmp_path / "cpsam"))
    del tensors["out.bias"]
    torch.save(tensors, tmp_path / "cpsam")
    with pytest.raises(GrainlibError, match="not a whole Cellpose-SAM checkpoint"):
        load_model("cellpose-sam", tmp_path / "cpsam")


def test_a_checkpoint_never_runs_code(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"W2": Touches()}, tmp_path / "cpsam")
    with pytest.raises(GrainlibError, match="holds code"):
        load_model("cellpose-sam", tmp_path / "cpsam")
    assert not (tmp_path / "ran").exists()


def test_no_other_model_stands_in_for_missing_weights(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr(weights, "_on_this_machine", lambda *_: None)
    with pytest.raises(GrainlibError, match="mouseland/cellpose-sam/resolve/main/cpsam"):
        load_model("cellpose-sam")
    with pytest.raises(GrainlibError, match="no weights file"):
        load_model("cellpose-sam", tmp_path / "mistyped")
    with pytest.raises(GrainlibError, match="not rescale=2"):
        load_model("cellpose-sam", rescale=2)


def test_an_empty_archive_is_refused(tmp_path):
    zipfile.ZipFile(tmp_path / "cpsam.zip", "w").close()
    with pytest.raises(GrainlibError, match="not a whole Cellpose-SAM checkpoint"):
        load_model("cellpose-sam", tmp_path / "cpsam.zip")
