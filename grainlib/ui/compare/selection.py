"""Which results are compared, and by which quantity. Every choice lives in the page's address."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from grainlib.images.inputs import natural_order
from grainlib.lab import comparisons, samples
from grainlib.lab.comparisons import Compared
from grainlib.measure.grain_size import format_g
from grainlib.report.wording import interval
from grainlib.store import history
from grainlib.store.records import GRAIN_SIZE, Kind
from grainlib.ui.pickers import nothing_yet, pick
from grainlib.ui.session import current_store
from grainlib.ui.standing import catch_up

MOST_RESULTS = 200
UNGROUPED = "Nothing"

_PHASE = "phase:"
_FILTERS = ("datasets", "alloys", "lots", "treatments", "tags", "models", "since", "until")
_WHICH = {
    "Each sample's current result": (False, False),
    "Earlier runs too": (True, False),
    "Approved only": (True, True),
}


@dataclass(frozen=True)
class Selection:
    entries: list[Compared]
    """Oldest sample first."""
    kind: Kind
    quantity: str
    grouping: str
    is_cut_short: bool
    without_number: list[str]
    """The samples whose results match, but have no number for the quantity."""

    @property
    def title(self) -> str:
        return "ASTM G" if self.kind == Kind.GRAINS else f"{self.quantity}, area %"

    @property
    def groups(self) -> dict[str, list[Compared]]:
        groups: dict[str, list[Compared]] = {}
        for entry in self.entries:
            name = "" if self.grouping == UNGROUPED else comparisons.group_of(entry.result, self.grouping)
            groups.setdefault(name, []).append(entry)
        return dict(sorted(groups.items(), key=lambda group: natural_order(group[0])))

    def words(self, value: float, low: float | None, high: float | None) -> str:
        shown = f"G {format_g(value, 2)}" if self.kind == Kind.GRAINS else f"{value:.2f} %"
        return shown if low is None and high is None else f"{shown} ({interval(low, high, '.2f')})"


def choose_results(*, offers_grouping: bool) -> Selection:
    """Draw the filters in a row. With nothing to compare, it ends the page."""
    store = current_store()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        quantity_place = st.container(width=220)
        grouping_place = st.container(width=220) if offers_grouping else None
        hint = "Dataset, sample, alloy, lot, treatment, tag or model"
        text = st.text_input("Search", placeholder=hint, icon=":material/search:", key="search", bind="query-params")
        earlier, approved = _WHICH[st.selectbox("Results", list(_WHICH), width=250, key="which", bind="query-params")]
        with st.popover(
            "Filters" + " (on)" * any(name in st.query_params for name in _FILTERS), icon=":material/filter_list:"
        ):
            search = _filters(text)

    catch_up()
    found = {
        kind: history.search_results(
            store, replace(search, kind=kind), MOST_RESULTS, earlier=earlier, approved=approved
        )
        for kind in Kind
    }
    quantities = {GRAIN_SIZE: "Grain size, G"} if found[Kind.GRAINS].total else {}
    quantities |= {_PHASE + name: f"{name}, area %" for name in comparisons.phase_names(found[Kind.PHASES].rows)}
    if not quantities and (search != history.Search() or approved):
        st.info("No result matches. Clear the search or some filters.")
        st.stop()
    if not quantities:
        nothing_yet("There are no results to compare yet.")

    with quantity_place:
        chosen = pick("quantity", "Compare", quantities)
    kind, quantity = Kind.GRAINS if chosen == GRAIN_SIZE else Kind.PHASES, chosen.removeprefix(_PHASE)
    # An approved result keeps its dataset's old name, which would put it in a group of its own.
    names = {dataset.id: dataset.name for dataset in samples.list_datasets(store)}
    results = [
        replace(result, dataset_name=names.get(result.sample.dataset_id, result.dataset_name))
        for result in sorted(found[kind].rows, key=lambda result: (result.sample_id, result.id))
    ]
    if approved:  # Each sample's latest supersedes its others.
        results = list({result.sample_id: result for result in results}.values())
    entries = comparisons.compared(results, quantity)
    grouping = UNGROUPED
    if grouping_place is not None:
        with grouping_place:
            grouping = pick("group", "Group by", {name: name for name in [UNGROUPED, *comparisons.groupings(entries)]})
    shown = {entry.result.sample_id for entry in entries}
    without_number = {result.sample_id: result.sample.name for result in results if result.sample_id not in shown}
    is_cut_short = found[kind].total > MOST_RESULTS
    return Selection(entries, kind, quantity, grouping, is_cut_short, list(without_number.values()))


def _filters(text: str) -> history.Search:
    store = current_store()
    choices, datasets = history.list_choices(store), {each.name: each.id for each in samples.list_datasets(store)}
    left, right = st.columns(2)

    def some(place: DeltaGenerator, key: str, label: str, options: list[str]) -> tuple[str, ...]:
        return tuple(place.multiselect(label, options, placeholder="Any", width=260, key=key, bind="query-params"))

    def day(place: DeltaGenerator, key: str, label: str) -> datetime | None:
        date = place.date_input(label, None, format="YYYY-MM-DD", key=key, bind="query-params")
        return datetime.combine(date, time(), UTC) if date else None

    search = history.Search(
        text,
        dataset_ids=tuple(datasets[name] for name in some(left, "datasets", "Datasets", list(datasets))),
        alloys=some(right, "alloys", "Alloys", choices.alloys),
        lots=some(left, "lots", "Lots", choices.lots),
        treatments=some(right, "treatments", "Treatments", choices.treatments),
        tags=some(left, "tags", "Tags", choices.tags),
        models=some(right, "models", "Models and recipes", choices.models),
        since=day(left, "since", "Measured from"),
    )
    until = day(right, "until", "Measured until")
    return replace(search, before=until and until + timedelta(days=1))
