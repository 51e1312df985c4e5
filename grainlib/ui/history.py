"""The lists of the History page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from grainlib import colours
from grainlib.lab import bin as lab_bin
from grainlib.lab import samples
from grainlib.lab.trail import measured_by
from grainlib.measure.grain_size import format_g
from grainlib.measure.statistics import count_of
from grainlib.report.wording import MISSING, number
from grainlib.store import history
from grainlib.store.records import GRAIN_SIZE, BinnableRow, Estimate, JobState, Kind, Result
from grainlib.store.text import fold
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import local_time

ROWS_A_PAGE = 50

_PAGE_OF = {Kind.GRAINS: "grain_size", Kind.PHASES: "phases"}
_PLOTTED_UNASKED = 15
_MOST_IN_BIN = 5000


@dataclass(frozen=True)
class Entry:
    cells: dict[str, object]
    page: str
    address: dict[str, int]
    """Where on `page` it opens."""
    record: BinnableRow | None = None
    """What deleting it moves to the bin."""
    results: Sequence[Result] = ()


Listing = Callable[[history.Search, int], history.Page[Entry]]
"""From a search and an offset."""


def list_runs(search: history.Search, offset: int) -> history.Page[Entry]:
    def entry(row: history.RunRow) -> Entry:
        run, result = row.run, row.result
        status = f"{len(run.failures)} failed" if run.failures and row.job.state == JobState.DONE else row.job.state
        cells = {"Run": run.id, "Dataset": row.dataset_name, "Sample": row.sample.name, "Model or recipe": run.model}
        cells |= {"Fields": len(run.field_ids), "Result (95 % interval)": describe(result), "Status": str(status)}
        cells |= {"Started": local_time(run.created_at), "By": run.created_by}
        address = {"result": result.id} if result else {"sample": run.sample_id}
        return Entry(cells, _PAGE_OF[run.kind], address, run, [result] if result else [])

    found = history.search_runs(current_store(), search, ROWS_A_PAGE, offset)
    return history.Page([entry(row) for row in found.rows], found.total)


def list_samples(search: history.Search, offset: int) -> history.Page[Entry]:
    def entry(row: history.SampleRow) -> Entry:
        sample, grains, phases = row.sample, row.results.get(Kind.GRAINS), row.results.get(Kind.PHASES)
        cells: dict[str, object] = {"Dataset": row.dataset_name, "Sample": sample.name, "Alloy": sample.alloy}
        cells |= {"Lot": sample.lot, "Treatment": sample.treatment, "Fields": row.field_count}
        cells |= {"Grain size": describe(grains), "Phases": describe(phases), "Added": local_time(sample.created_at)}
        page = "grain_size" if grains else "phases" if phases else "upload"
        return Entry(cells, page, {"sample": sample.id}, sample, list(row.results.values()))

    found = history.search_samples(current_store(), search, ROWS_A_PAGE, offset)
    return history.Page([entry(row) for row in found.rows], found.total)


def list_approved(search: history.Search, offset: int) -> history.Page[Entry]:
    def entry(result: Result) -> Entry:
        cells = {"Result": result.id, "Dataset": result.dataset_name, "Sample": result.sample.name}
        cells |= {"Lot": result.sample.lot, "Value (95 % interval)": describe(result)}
        cells |= {"Measured by": measured_by(current_store(), result).name}
        cells |= {"Approved by": result.approved_by, "Approved": result.approved_at and local_time(result.approved_at)}
        cells |= {"Replaces": result.replaces_id, "Sample changed since": "no" if result.is_current else "yes"}
        return Entry(cells, _PAGE_OF[result.kind], {"result": result.id}, results=[result])

    found = history.search_results(current_store(), search, ROWS_A_PAGE, offset, earlier=True, approved=True)
    return history.Page([entry(result) for result in found.rows], found.total)


def list_datasets(search: history.Search, offset: int) -> history.Page[Entry]:
    words = fold(search.text).split()
    found = [
        dataset
        for dataset in samples.list_datasets(current_store())
        if all(word in fold(f"{dataset.name} {dataset.description}") for word in words)
    ]
    entries = []
    for dataset in found[offset : offset + ROWS_A_PAGE]:
        cells: dict[str, object] = {"Dataset": dataset.name, "Description": dataset.description}
        cells |= {"Added": local_time(dataset.created_at), "By": dataset.created_by}
        entries.append(Entry(cells, "upload", {"dataset": dataset.id}, dataset))
    return history.Page(entries, len(found))


def describe(result: Result | None) -> str:
    def words(estimate: Estimate) -> str:
        is_g = result is not None and result.kind == Kind.GRAINS
        value, *ends = (format_g(x) if is_g else number(x) for x in (estimate.value, estimate.low, estimate.high))
        interval = "" if ends == [MISSING] * 2 else f" ({' to '.join(end.replace(MISSING, 'open') for end in ends)})"
        if estimate.value is None:
            return f"no {estimate.quantity}"
        return f"{estimate.quantity} {value}{'' if is_g else ' %'}{interval}"

    return "; ".join(map(words, _worth_showing(result))) if result else ""


def show_listing(listing: Listing, search: history.Search, noun: str) -> None:
    # The key changes with the search, so that an old page number or old ticks never fall on other rows.
    pages_key = f"pages:{noun}:{hash(search)}"
    found = listing(search, (st.session_state.get(pages_key, 1) - 1) * ROWS_A_PAGE)
    if not found.total:
        st.info(f"No {noun} matches." if search != history.Search() else f"There are no {noun}s yet.")
        return
    entries = found.rows
    key = f"rows:{noun}:{hash(tuple((entry.record and entry.record.id, *entry.address.values()) for entry in entries))}"
    table = st.dataframe(
        [{"Open": "Open", **entry.cells} for entry in entries],
        column_config={"Open": st.column_config.ButtonColumn("", width=70, pinned=True, key=f"{key}:open")},
        height="auto",
        hide_index=True,
        placeholder=MISSING,
        key=key,
        on_select="rerun",
    )
    if click := st.session_state.get(f"{key}:open"):
        opened = entries[click.row]
        address = {name: str(value) for name, value in opened.address.items()}
        st.switch_page(f"pages/{opened.page}.py", query_params=address)

    ticked = [entries[row] for row in table.selection.rows]
    with st.container(horizontal=True, vertical_alignment="center"):
        uses = ["plot only those"] * any(entry.results for entry in entries)
        uses += ["move them to the bin"] * bool(entries and entries[0].record and may())
        st.caption(f"{count_of(found.total, noun)}." + f" Tick some to {', or to '.join(uses)}." * bool(uses))
        if records := [entry.record for entry in ticked if entry.record and may()]:
            st.button(f"Move {len(records)} to the bin", icon=":material/delete:", on_click=_delete, args=(records,))
        if found.total > ROWS_A_PAGE or st.session_state.get(pages_key, 1) > 1:
            st.pagination(-(-found.total // ROWS_A_PAGE), key=pages_key)
    _plot([result for entry in reversed(ticked or entries[:_PLOTTED_UNASKED]) for result in entry.results])


def show_bin() -> None:
    binned = lab_bin.list_bin(current_store(), _MOST_IN_BIN)
    if not binned:
        st.info("The bin is empty. Whatever is deleted comes here, and can be restored.")
        return
    rows: list[dict[str, Any]] = [
        {"Kind": item.what, "Name": item.name, "Of": item.held_by}
        | {"Deleted": local_time(item.binned_at), "By": item.binned_by}
        for item in binned
    ]
    table = st.dataframe(rows, hide_index=True, key=f"bin:{hash(tuple(binned))}", on_select="rerun")
    ticked = [binned[row] for row in table.selection.rows]
    if st.button("Restore the ticked ones", disabled=not (ticked and may())):
        with showing_errors():
            for item in ticked:
                lab_bin.restore(current_store(), current_user(), item)
            st.rerun()


def _delete(records: list[BinnableRow]) -> None:
    with showing_errors():
        for record in records:
            lab_bin.move_to_bin(current_store(), current_user(), record)


def _worth_showing(result: Result) -> Sequence[Estimate]:
    """The matrix is only what the other phases leave."""
    return result.estimates[1:] if result.kind == Kind.PHASES else result.estimates


def _plot(results: list[Result]) -> None:
    for kind, y_title in {
        Kind.GRAINS: "ASTM G, with 95 % interval",
        Kind.PHASES: "Area, %, with 95 % interval",
    }.items():
        of_kind = list({result.id: result for result in results if result.kind == kind}.values())
        series: dict[str, list[tuple[int, Estimate]]] = {}
        for place, result in enumerate(of_kind):
            for estimate in _worth_showing(result):
                name = " + ".join(result.models) or "By hand" if estimate.quantity == GRAIN_SIZE else estimate.quantity
                if estimate.value is not None:
                    series.setdefault(name, []).append((place, estimate))
        if not series:
            continue
        chart = new_chart("", y_title, 320)
        for name, points in series.items():
            places, estimates = zip(*points, strict=True)
            above = [None if e.high is None else e.high - e.value for e in estimates]
            below = [None if e.low is None else e.value - e.low for e in estimates]
            chart.add_scatter(
                x=places,
                y=[estimate.value for estimate in estimates],
                error_y={"array": above, "arrayminus": below, "thickness": 1.5, "color": colours.INK},
                text=[literal(describe(of_kind[place])) for place in places],
                hoverinfo="text",
                mode="markers",
                marker_size=11,
                name=literal(name),
                showlegend=True,
            )
        ticks = [f"{literal(result.sample.name)}<br>{local_time(result.created_at)}" for result in of_kind]
        chart.update_xaxes(
            tickvals=list(range(len(ticks))), ticktext=ticks, range=(-0.5, len(ticks) - 0.5), showgrid=False
        )
        show_chart(chart, f"history:{kind}")
        if len({(result.models, str(result.method)) for result in of_kind}) > 1:
            st.caption(
                "These were not all made with one model or recipe and one method, which may explain a difference."
            )
