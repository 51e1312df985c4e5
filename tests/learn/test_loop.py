from pathlib import Path

import pytest
import torch

from grainlib import GrainlibError
from grainlib.learn import loop
from grainlib.learn.loop import Budget, Course, fast_optimisers, fit
from grainlib.segment.network import UNet


class StoppedError(Exception):
    pass


def train(checkpoint=None, stop_at=2.0):
    torch.manual_seed(0)
    network = UNet(1, 1)
    optimisers = fast_optimisers(network, 1e-2)

    def batch_loss(rng):
        image = torch.tensor(rng.random((2, 1, 32, 32)), dtype=torch.float32, device=network.head.bias.device)
        return (network(image).float() - image).square().mean()

    def progress(share_done, activity):
        if share_done >= stop_at:
            raise StoppedError

    return network, fit(network, optimisers, batch_loss, Course(Budget(steps=4), checkpoint, progress))


def test_resumed_training_ends_where_unbroken_training_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(loop, "REPORT_EVERY_S", 0)
    monkeypatch.setattr(loop, "write_atomically", Path.write_bytes)
    unbroken, curve = train()
    with pytest.raises(StoppedError):
        train(tmp_path / "checkpoint", stop_at=0.5)
    assert torch.load(tmp_path / "checkpoint")["step"] > 0

    resumed, _ = train(tmp_path / "checkpoint")

    assert [step for step, _ in curve] == [1, 2, 3, 4]
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


@pytest.mark.parametrize("limits", [{}, {"minutes": 0}, {"minutes": float("nan")}, {"steps": -1}])
def test_a_budget_must_end(limits):
    with pytest.raises(GrainlibError, match="positive number"):
        Budget(**limits)
