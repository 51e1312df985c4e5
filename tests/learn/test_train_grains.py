import torch

from grainlib import load_model
from grainlib.learn.generate import generate_micrograph
from grainlib.learn.loop import Budget, Course
from grainlib.learn.metrics import grain_scores
from grainlib.learn.sets import LabelledField
from grainlib.learn.train_grains import train_grainnet
from grainlib.segment.grainnet import SHIPPED_WEIGHTS, planes
from grainlib.segment.network import UNet, load_network, save_network


def test_fine_tuning_keeps_the_statistics_by_which_a_field_without_grains_is_known(tmp_path):
    micrograph, truth = generate_micrograph(0, (256, 256), 34)
    fields, out = [LabelledField(micrograph, truth.labels, truth.classes)], tmp_path / "tuned.safetensors"

    train_grainnet(fields, out, Course(Budget(steps=3)), SHIPPED_WEIGHTS)

    shipped, tuned = (load_network(path, planes.KIND)[0] for path in (SHIPPED_WEIGHTS, out))
    assert not torch.equal(shipped.head.bias, tuned.head.bias)
    torch.testing.assert_close(list(tuned.buffers()), list(shipped.buffers()))
    assert load_model("grainnet", out).segment(generate_micrograph(0, (400, 500), 40, "no-grains")[0]).refusal


def test_a_stored_judge_that_knows_nothing_of_rims_still_judges(tmp_path):
    network, notes = load_network(SHIPPED_WEIGHTS, planes.KIND)
    by_line_alone = [[[0, 1, *[0] * 10]], [2], [[6]], [-8]]
    save_network(network, tmp_path / "stored", planes.KIND, notes | {"judge": by_line_alone})
    micrograph, truth = generate_micrograph(4, (300, 400), 40)
    found = load_model("grainnet", tmp_path / "stored").segment(micrograph)
    assert grain_scores(truth.labels, found.labels)["ap50"] > 0.6


def test_a_weights_file_says_how_large_its_network_is(tmp_path):
    network = UNet(2, 3, widths=(8, 8, 16, 24), depths=(1, 2, 3, 1))
    save_network(network, tmp_path / "weights", "any")
    loaded = load_network(tmp_path / "weights", "any")[0]
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=1e-3, rtol=0)
