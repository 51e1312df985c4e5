"""The one training loop: it runs to a budget, reports its loss, and resumes from a checkpoint."""

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError
from grainlib.progress import Progress, silent
from grainlib.segment.device import best_device, fastest_dtype
from grainlib.segment.network import channels_last

CHECKPOINT_EVERY_S = 20
REPORT_EVERY_S = 1

LossCurve = list[tuple[int, float]]
"""Step numbers, each with the mean loss since the one before."""


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever of `minutes` and `steps` comes first."""

    minutes: float = float("inf")
    steps: float = float("inf")
    clock: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        if not (self.minutes > 0 and self.steps > 0 and min(self.minutes, self.steps) < float("inf")):
            raise GrainlibError("Training needs a positive number of minutes or steps.")

    def share_spent(self, seconds: float, steps: int) -> float:
        return max(seconds / 60 / self.minutes, steps / self.steps)


@dataclass(frozen=True)
class Course:
    """How long a training runs, where it keeps its place, and whom it tells."""

    budget: Budget
    checkpoint: Path | None = None
    """If this file exists, training goes on from it. The caller deletes it once the weights are saved."""
    progress: Progress = silent
    on_loss: Callable[[LossCurve], None] | None = None


def fast_optimisers(network: nn.Module, rate: float, weight_decay: float = 0.05) -> list[torch.optim.Optimizer]:
    """Muon for the hidden kernels and AdamW for the rest. Moves `network` to the best device first."""
    channels_last(network).to(best_device())
    kernels = [parameter for parameter in network.parameters() if parameter.ndim == 4]
    hidden = kernels[1:-1]
    rest = [parameter for parameter in network.parameters() if all(parameter is not kernel for kernel in hidden)]

    # Muon takes only matrices, so it is given views that share the kernels' memory.
    def as_matrix(kernel: Tensor) -> Tensor:
        return kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1)

    matrices = [as_matrix(kernel) for kernel in hidden]

    def lend_gradients(*_: object) -> None:
        for matrix, kernel in zip(matrices, hidden, strict=True):
            matrix.grad = None if kernel.grad is None else as_matrix(kernel.grad)

    muon = torch.optim.Muon(matrices, rate, weight_decay, adjust_lr_fn="match_rms_adamw")
    muon.register_step_pre_hook(lend_gradients)
    return [muon, torch.optim.AdamW(rest, rate, weight_decay=0, fused=True)]


def fit(
    network: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    batch_loss: Callable[[np.random.Generator], Tensor],
    course: Course,
) -> LossCurve:
    """Train `network` in place.

    `batch_loss` draws a batch with the generator that it is given, and returns its loss; it runs under autocast.
    """
    budget, checkpoint = course.budget, course.checkpoint
    device = next(network.parameters()).device
    dtype = fastest_dtype(device)
    peak_rates = [group["lr"] for optimiser in optimisers for group in optimiser.param_groups]
    step, seconds, curve = 0, 0.0, LossCurve()
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        network.load_state_dict(state["network"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        step, seconds, curve = state["step"], state["seconds"], state["curve"]

    network.train()
    started, reported_s, save_at_s, losses = budget.clock() - seconds, seconds, seconds + CHECKPOINT_EVERY_S, []
    while (spent := budget.share_spent(seconds, step)) < 1:
        groups = (group for optimiser in optimisers for group in optimiser.param_groups)
        for group, peak in zip(groups, peak_rates, strict=True):
            group["lr"] = peak * _rate_share(step, spent)
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            loss = batch_loss(np.random.default_rng(step))
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        losses.append(loss.item())
        step, seconds = step + 1, budget.clock() - started

        spent = min(budget.share_spent(seconds, step), 1)
        if checkpoint and seconds >= save_at_s:
            buffer = io.BytesIO()
            states = {"network": network.state_dict(), "optimisers": [each.state_dict() for each in optimisers]}
            torch.save(states | {"step": step, "seconds": seconds, "curve": curve}, buffer)
            write_atomically(checkpoint, buffer.getvalue())
            # A large network's checkpoint is slow to write, so it is written less often.
            save_at_s = seconds + max(CHECKPOINT_EVERY_S, 20 * (budget.clock() - started - seconds))
        if seconds - reported_s >= REPORT_EVERY_S or spent == 1:
            curve.append((step, fmean(losses)))
            reported_s, losses = seconds, []
            if course.on_loss:
                course.on_loss(curve)
            course.progress(spent, f"Training: step {step}, loss {curve[-1][1]:.3f}")
    network.eval()
    return curve


def _rate_share(step: int, spent: float) -> float:
    """A short warm-up, a plateau, and a straight fall to nothing over the last 70 %."""
    return min(max((step + 1) / 30, spent / 0.05), 1, (1 - spent) / 0.7)
