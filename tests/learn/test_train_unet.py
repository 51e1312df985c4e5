from dataclasses import replace

import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.learn import train_unet as module
from grainlib.learn.evaluation import evaluate_grains, evaluate_phases
from grainlib.learn.loop import Budget, Course
from grainlib.learn.metrics import boundaries
from grainlib.learn.sets import LabelledField
from grainlib.learn.train_unet import _choose_view, train_unet
from grainlib.segment import unet
from grainlib.segment.registry import load_model, model_for
from tests.learn.drawn import particles
from tests.learn.test_metrics import squares


def train_briefly(field, out, kind):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "CROP_PX", 48)
        train_unet([field], out, Course(Budget(steps=50)), kind=kind)
    return out


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Taught by one band of a field. Outside it, the labels say that there is no second phase."""
    field = particles()
    unpainted = np.ones(field.labels.shape, bool)
    unpainted[85:115] = False
    micrograph = replace(field.micrograph, calibration=Calibration(1))
    painted = LabelledField(micrograph, field.labels * ~unpainted, unpainted=unpainted)
    return train_briefly(painted, tmp_path_factory.mktemp("unet") / "phases", "phases")


def test_a_partly_painted_field_teaches_it(weights):
    assert unet.load_phase_model(weights).view.layer_axis is None
    assert evaluate_phases([particles(1)], unet.load_phase_model(weights).segment).scores["iou_1"] > 0.85


def test_a_data_bar_and_tiling_change_next_to_nothing(weights, monkeypatch):
    model, picture = unet.load_phase_model(weights), particles(1).micrograph
    plain, barred = model.segment(picture).classes, np.pad(picture.pixels, [(0, 32), (0, 0)], constant_values=255)
    found = model.segment(Micrograph(barred, excluded=barred == 255)).classes
    assert (found[:128] == plain).mean() > 0.995
    assert not found[128:].any()
    monkeypatch.setattr(unet, "_TILE_PX", 64)
    monkeypatch.setattr(unet, "_MARGIN_PX", 48)
    assert (model.segment(picture).classes == plain).mean() > 0.995


def test_another_magnification_is_brought_to_the_one_that_was_learned(weights):
    model, picture = unet.load_phase_model(weights), particles(1).micrograph
    enlarged = Micrograph(picture.pixels.repeat(4, 0).repeat(4, 1), calibration=Calibration(0.25))
    assert model.view.inputs(enlarged).shape == model.view.inputs(picture).shape
    assert model.segment(enlarged).classes.mean() == pytest.approx(model.segment(picture).classes.mean(), abs=0.01)
    assert not model.segment(enlarged).warnings
    assert "learned at 1 µm/px" in model.segment(replace(picture, calibration=Calibration(3))).warnings[0]


def test_a_thick_layer_is_seen_reduced_and_the_way_up():
    labels = np.zeros((600, 600), np.int32)
    labels[200:320] = 1
    for turned, axis in ((labels, -1), (labels.T, -2)):
        view = _choose_view([LabelledField(Micrograph(turned.astype(np.uint8)), turned)], "phases", ())
        assert (view.zoom, view.layer_axis) == (0.25, axis)
    assert _choose_view([particles()], "phases", ()).layer_axis is None


def test_one_class_teaches_nothing(tmp_path):
    with pytest.raises(GrainlibError, match="only one class"):
        train_briefly(replace(particles(), labels=0 * particles().labels), tmp_path / "model", "phases")


def test_on_boundaries_it_is_a_grain_model(tmp_path, weights):
    labels = squares(30)
    field = LabelledField(Micrograph(np.where(boundaries(labels), 40, 200).astype(np.uint8)), labels)
    model = load_model(*model_for(str(train_briefly(field, tmp_path / "grains", "grains"))))
    assert evaluate_grains([field], model.segment).scores["ap50"] == 1
    with pytest.raises(GrainlibError, match="finds phases, not grains"):
        model_for(str(weights))
