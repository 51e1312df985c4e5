"""What came of a training run."""

import math
from dataclasses import dataclass

from grainlib.learn.metrics import Scores
from grainlib.learn.score_tables import format_score, score_name

# Smaller changes are within the noise of a few fields' labels.
_NOTABLE_GAINS = {"ap50": 0.02, "g_error": -0.05, "miou": 0.01}
_LEAST_USEFUL_MIOU, _MOST_USEFUL_G_ERROR = 0.6, 0.5


@dataclass(frozen=True)
class Outcome:
    trained_on: tuple[str, ...]
    held_out: tuple[str, ...]
    before: Scores | None
    """On the held-out fields. None where there was no model before, or nothing was held out."""
    after: Scores | None
    loss: tuple[tuple[int, float], ...]

    @property
    def headline(self) -> list[str]:
        """The scores that decide whether it is better."""
        return [key for key in _NOTABLE_GAINS if key in (self.before or {}) or key in (self.after or {})]

    @property
    def is_better(self) -> bool:
        return any(gain > 1 for gain in self._gains())

    @property
    def is_worse(self) -> bool:
        return any(gain < -1 for gain in self._gains())

    @property
    def is_poor(self) -> bool:
        """Too far out to rely on, however it compares with its parent."""
        if self.after is None:
            return False
        if "miou" in self.after:
            return self.after["miou"] < _LEAST_USEFUL_MIOU
        return self.after.get("g_error", math.inf) > _MOST_USEFUL_G_ERROR

    @property
    def verdict(self) -> str:
        return self._comparison() + " It is too far out to rely on: train for longer, or on more fields." * self.is_poor

    def _comparison(self) -> str:
        if self.after is None:
            return "Not scored on fields that it did not train on. Evaluate it before relying on it."
        if self.before is None:
            scores = ", ".join(f"{score_name(key)} {self.after[key]:.3f}" for key in self.headline)
            return f"On what it did not train on: {scores}."
        changes = ", ".join(
            f"{score_name(key)} {format_score(key, self.before.get(key))} → {format_score(key, self.after.get(key))}"
            for key in self.headline
        )
        words = {(0, 0): "No better than", (1, 0): "Better than", (0, 1): "Worse than", (1, 1): "In part worse than"}
        return f"{words[self.is_better, self.is_worse]} before, on what it did not train on: {changes}."

    def _gains(self) -> list[float]:
        """In units of a notable gain."""
        before, after = self.before or {}, self.after or {}
        return [
            (after[key] - before[key]) / unit for key, unit in _NOTABLE_GAINS.items() if key in before and key in after
        ]
