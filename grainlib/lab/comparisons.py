"""Stored results side by side: grouped, subtracted, and held against limits."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from grainlib.lab.numbers import GrainMethod, grain_numbers, phase_numbers
from grainlib.lab.reports import models_of
from grainlib.measure.comparison import Change, Conformity, Readings, difference, judge
from grainlib.measure.methods import Method
from grainlib.measure.phases import percent_interval
from grainlib.measure.sample import combine_values
from grainlib.measure.statistics import estimate_mean
from grainlib.store.database import Store
from grainlib.store.records import Estimate, Kind, Limit, Result

TAG = "Tag: "
NOT_GIVEN = "Not given"
SECTION_PLANE = "Section plane"

_GROUPINGS: dict[str, Callable[[Result], str]] = {
    "Dataset": lambda result: result.dataset_name,
    "Alloy": lambda result: result.sample.alloy,
    "Lot": lambda result: result.sample.lot,
    "Treatment": lambda result: result.sample.treatment,
    SECTION_PLANE: lambda result: result.sample.plane,
    "Model or recipe": lambda result: " + ".join(result.models),
    "Date": lambda result: f"{result.sample.created_at:%Y-%m-%d}",
}
# A unit may follow. Three digits after a comma could be thousands or decimals, so that is no number.
_NUMBER = re.compile(r"([-+]?(?:\d+(?:\.\d+|,(?!\d{3}(?!\d))\d+)?|0,\d+|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([^\d.,]*)")


@dataclass(frozen=True)
class Compared:
    """One result's number for the quantity that is being compared."""

    result: Result
    value: float
    low: float | None
    high: float | None
    quantity: str
    name: str
    """The sample's, with as much more as tells it from the others."""

    @property
    def limit(self) -> Limit | None:
        return next((limit for limit in self.result.sample.limits if limit.quantity == self.quantity), None)

    def conformity(self, limit: Limit | None = None) -> Conformity | None:
        """Against `limit`, or else against the sample's own."""
        limit = limit or self.limit
        return judge(self.low, self.high, limit.low, limit.high) if limit else None


def phase_names(results: Iterable[Result]) -> list[str]:
    """Of every phase but the matrix."""
    return sorted({estimate.quantity for result in results for estimate in result.estimates[1:]})


def compared(results: Iterable[Result], quantity: str) -> list[Compared]:
    """The results that have a number for this quantity, in their order."""
    found = [
        (result, estimate.value, estimate)
        for result in results
        for estimate in result.estimates
        if estimate.quantity == quantity and estimate.value is not None
    ]
    names = _distinct_names([result for result, *_ in found])
    return [
        Compared(result, value, estimate.low, estimate.high, quantity, name)
        for (result, value, estimate), name in zip(found, names, strict=True)
    ]


def groupings(entries: Iterable[Compared]) -> list[str]:
    return [*_GROUPINGS, *sorted({TAG + name for entry in entries for name in entry.result.sample.tags})]


def group_of(result: Result, grouping: str) -> str:
    if grouping in _GROUPINGS:
        return _GROUPINGS[grouping](result) or NOT_GIVEN
    tag = grouping.removeprefix(TAG)
    return (result.sample.tags[tag] or tag) if tag in result.sample.tags else NOT_GIVEN


def tag_number(text: str) -> tuple[float, str] | None:
    """The number and unit in a tag's value, such as "950 °C" or "0,5"."""
    match = _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    return match and (float(match[1].replace(",", ".")), match[2].strip())


def readings_of(store: Store, entry: Compared) -> Readings:
    """The per-field values behind the entry's number."""
    if entry.result.kind == Kind.GRAINS:
        sample = grain_numbers(store, entry.result, with_fields=False).sample
        return Readings(sample.estimate.values if sample.estimate else (), sample.method)
    phases = phase_numbers(store, entry.result, with_fields=False).sample.phases
    return Readings(next(phase.area_percent.values for phase in phases if phase.name == entry.quantity))


def difference_between(store: Store, first: Compared, second: Compared) -> tuple[Change, bool]:
    """The second less the first, and whether they were compared field by field as two runs on the same fields."""
    is_one_sample = first.result.sample_id == second.result.sample_id
    same_fields = is_one_sample and _counted_fields(store, first.result) == _counted_fields(store, second.result)
    return difference(readings_of(store, first), readings_of(store, second), same_fields=same_fields), same_fields


def newest_of_each_sample(entries: Iterable[Compared]) -> list[Compared]:
    """A second run on a sample is not another specimen."""
    return list({entry.result.sample_id: entry for entry in sorted(entries, key=lambda e: e.result.id)}.values())


def group_mean(store: Store, entries: Iterable[Compared]) -> Estimate | None:
    """Over samples, from their N_A or intercepts and never from their G. None if the two are mixed."""
    entries = newest_of_each_sample(entries)
    if entries[0].result.kind == Kind.PHASES:
        percent = estimate_mean([entry.value for entry in entries])
        return Estimate(entries[0].quantity, percent.mean, *percent_interval(percent))
    readings = [readings_of(store, entry) for entry in entries]
    methods = [each.method or Method.WHOLE_FIELD for each in readings]
    if len({method.is_planimetric for method in methods}) > 1:
        return None
    lot = combine_values([estimate_mean(each.values).mean for each in readings], methods[0])
    return Estimate(entries[0].quantity, lot.g, lot.g_low, lot.g_high)


def method_of(result: Result) -> str:
    if result.kind == Kind.PHASES:
        return "Area fraction"
    chosen = GrainMethod.of(result)
    return chosen.method.label + (f" of {chosen.target_grains}" if chosen.method is Method.CIRCLE else "")


def unlike_warnings(entries: Sequence[Compared]) -> list[str]:
    """Say so when the results were not made alike."""
    models = sorted({" + ".join(entry.result.models) or "by hand" for entry in entries})
    methods = sorted({method_of(entry.result) for entry in entries})
    warnings = [
        f"These results were made with different {what} ({'; '.join(names)}), which alone can cause a difference."
        for what, names in (("models or recipes", models), ("methods", methods))
        if len(names) > 1
    ]
    if len({entry.result.generated for entry in entries}) > 1:
        warnings.append("Some of these results are of generated examples, not of real specimens.")
    return warnings


def pair_warnings(store: Store, first: Compared, second: Compared) -> list[str]:
    """`unlike_warnings`, and for just two results a closer look: one name may cover other weights or settings."""
    one, other = (
        {(model.weights_sha256, *sorted(model.parameters.items())) for model in models_of(store, entry.result)}
        for entry in (first, second)
    )
    warnings = unlike_warnings([first, second])
    if first.result.models == second.result.models and one != other:
        warnings.append("These results name the same model or recipe, but its weights or settings differ.")
    return warnings


def _counted_fields(store: Store, result: Result) -> list[int]:
    if result.kind == Kind.GRAINS:
        grains = grain_numbers(store, result)
        return [field_id for field_id, g in zip(grains.fields, grains.sample.field_g, strict=True) if g is not None]
    fields = phase_numbers(store, result).fields
    return [field_id for field_id, field in fields.items() if field.phases[0].area_percent is not None]


def _distinct_names(results: list[Result]) -> list[str]:
    names = [result.sample.name for result in results]
    details: list[Callable[[Result], str]] = [
        lambda result: result.dataset_name,
        lambda result: " + ".join(result.models),
        lambda result: f"result {result.id}",
    ]
    for detail in details:
        values_by_name: dict[str, set[str]] = {}
        for name, result in zip(names, results, strict=True):
            values_by_name.setdefault(name, set()).add(detail(result))
        names = [
            f"{name} · {detail(result)}" if len(values_by_name[name]) > 1 else name
            for name, result in zip(names, results, strict=True)
        ]
    return names
