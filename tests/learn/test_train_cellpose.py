import itertools

import numpy as np
import pytest
import torch

from grainlib.images.micrograph import Micrograph
from grainlib.learn.plan import Plan
from grainlib.learn.sets import LabelledField
from grainlib.learn.train_cellpose import _example, augmented
from grainlib.learn.training import train
from grainlib.segment.cellpose_sam import read_checkpoint
from grainlib.segment.registry import model_for
from tests.learn.test_metrics import squares
from tests.segment.test_cellpose_sam import write_checkpoint


@pytest.fixture
def chequered():
    return LabelledField(Micrograph((60 + 120 * (squares() % 2)).astype(np.uint8)), squares())


def test_the_papers_recipe_is_3000_steps_for_two_fields():
    plan = Plan("grains", "cellpose-sam")
    assert plan.limits(2) == (np.inf, 3000)
    assert plan.estimate_s(2, 0) > 10 * 3600 > 3600 > plan.estimate_s(2, 0, "cuda")


@pytest.mark.parametrize("copy", range(4))
def test_labels_and_flows_follow_the_distorted_picture(chequered, copy):
    planes, flows, labels = _example(*augmented(chequered, np.random.default_rng(copy)), np.random.default_rng(0))
    known = labels > 0
    assert ((planes[0] > 0.5) == (labels % 2))[known].mean() > 0.85
    rows, columns = np.nonzero(labels == 13)
    inward = flows[0, rows, columns] * (rows.mean() - rows) + flows[1, rows, columns] * (columns.mean() - columns)
    assert (inward > 0).mean() > 0.95


def test_fine_tuning_moves_the_weights_at_the_papers_rate(chequered, tmp_path):
    parent, out = write_checkpoint(tmp_path / "cpsam"), tmp_path / "tuned"
    ticks = itertools.count()
    plan = Plan("grains", "cellpose-sam", 3 / 60, parent)
    outcome = train(plan, [chequered], [chequered], out, clock=lambda: next(ticks))
    assert (outcome.is_poor, outcome.loss[-1][0]) == (True, 3)
    assert model_for(str(out)) == ("cellpose-sam", out)
    before, after = (read_checkpoint(path).state_dict() for path in (parent, out))
    assert 0 < (after["out.weight"] - before["out.weight"]).abs().max() < 3e-6
    assert torch.equal(after["W2"], before["W2"])
