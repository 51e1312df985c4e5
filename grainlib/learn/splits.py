"""Divide labelled fields, keeping each sample's fields on one side."""

import json
import math
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import numpy as np

from grainlib.errors import GrainlibError
from grainlib.learn.sets import LabelledField, phases_in

PAPER_PERCENTAGES = (5, 10, 25, 50, 75)
SPLITS_FILE = "splits.json"
HELD_OUT_SHARE = 0.15

_FEWEST_TO_SPARE_A_FIELD = 5
_STRIP_SHARE = 0.2


def nested_splits(
    samples: Sequence[str], percentages: Iterable[int] = PAPER_PERCENTAGES, seed: int = 0
) -> dict[int, list[int]]:
    """For each percentage, the indices of the fields to train on; `samples` names each field's sample.

    Each split holds the smaller ones, and is the fewest whole samples that reach its share of the fields.
    """
    shuffled = np.random.default_rng(seed).permutation(sorted(set(samples)))
    turn = {sample: index for index, sample in enumerate(shuffled)}
    turns = np.array([turn[sample] for sample in samples])
    splits = {}
    for percentage in sorted(percentages):
        if not 0 < percentage <= 100:
            raise GrainlibError(f"A split must be from 1 to 100 % of the fields, not {percentage} %.")
        last_turn = np.sort(turns)[math.ceil(len(samples) * percentage / 100) - 1]
        splits[percentage] = np.flatnonzero(turns <= last_turn).tolist()
    return splits


def take_split(fields: Sequence[LabelledField], folder: Path, percentage: int) -> list[LabelledField]:
    """The fields of one of the splits that `prepare_set` wrote in `folder`."""
    try:
        names = set(json.loads((folder / SPLITS_FILE).read_bytes())[str(percentage)])
    except (FileNotFoundError, LookupError, TypeError, ValueError):
        raise GrainlibError(f"{folder} has no {percentage} % split. `grainlib prepare` makes the splits.") from None
    if missing := sorted(map(str, names - {Path(field.name).stem for field in fields})):
        raise GrainlibError(f"The {percentage} % split of {folder} lists fields with no image: {', '.join(missing)}.")
    return [field for field in fields if Path(field.name).stem in names]


def hold_out(
    fields: Sequence[LabelledField], learned: Container[LabelledField] = (), seed: int = 0
) -> tuple[list[LabelledField], list[LabelledField]]:
    """The fields to train on, and those to score the model on. What its parent has `learned` is never held out.

    Fields of one sample may overlap, so a whole sample is held out where one is small enough.
    A set too small to spare a field gives up a strip of each instead. Nothing is held out if that would take
    away all the paint of one phase, or if it would show one phase only, on which a blind model is perfect.
    """
    fresh = [field for field in fields if field not in learned]
    kept, held_out = _divide(fresh, seed) if fresh else ([], [])
    kept = [*(field for field in fields if field in learned), *kept]
    is_painted = any(field.unpainted is not None for field in fields)
    if len(phases_in(held_out)) < 2 or (is_painted and phases_in(kept) != phases_in(fields)):
        return list(fields), []
    return kept, held_out


def _divide(fields: Sequence[LabelledField], seed: int) -> tuple[list[LabelledField], list[LabelledField]]:
    if len(fields) < _FEWEST_TO_SPARE_A_FIELD:
        kept, strips = zip(*map(_cut_strip, fields), strict=True)
        return list(kept), list(strips)
    wanted = round(HELD_OUT_SHARE * len(fields))
    order = np.random.default_rng(seed).permutation(len(fields)).tolist()
    spared: set[int] = set()
    for index in order:
        sample = {other for other, field in enumerate(fields) if field.sample == fields[index].sample}
        if len(spared) < wanted and len(spared | sample) <= 2 * wanted:
            spared |= sample
    spared = spared or set(order[:wanted])
    kept_fields = [field for index, field in enumerate(fields) if index not in spared]
    return kept_fields, [fields[index] for index in sorted(spared)]


def require_unseen(learned: Container[str], held_out: Sequence[LabelledField]) -> None:
    """Refuse to score a model on a picture whose digest is among those that it learns from."""
    for field in held_out:
        if field.picture_digest in learned:
            raise GrainlibError(
                f"{field.name}, or a copy of it, is among the training fields, so it cannot show what was learned."
            )


def _cut_strip(field: LabelledField) -> tuple[LabelledField, LabelledField]:
    # The cut follows the labels, not the frame: a field may be painted on one side only.
    known_so_far = field.known.sum(axis=0).cumsum()
    cut = int(np.searchsorted(known_so_far, (1 - _STRIP_SHARE) * known_so_far[-1]))
    cut = max(cut, 1)
    return field.columns(slice(cut), field.name), field.columns(slice(cut, None), f"{field.name} (right-hand strip)")
