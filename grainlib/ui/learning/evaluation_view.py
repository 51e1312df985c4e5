"""A finished evaluation."""

from collections.abc import Mapping, Sequence

import streamlit as st

from grainlib.images.reading import read_micrograph
from grainlib.lab import bin as lab_bin
from grainlib.lab.evaluations import Entry, entries_of, list_evaluations
from grainlib.lab.fields import get_field
from grainlib.learn.evaluation import ERROR_COLOURS, Evaluation
from grainlib.learn.score_tables import format_score, full_tables, score_name
from grainlib.report.table import as_xlsx
from grainlib.store.records import Kind
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.learning.scores import show_scores
from grainlib.ui.pickers import pick
from grainlib.ui.problems import show_warnings
from grainlib.ui.rasters import picture_of
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import local_time
from grainlib.ui.viewer import Raster, show_viewer

_BY_FIELD = ("ap50", "boundary_f1", "count_error", "reported_g_bias", "iou_1", "miou", "fraction_error_points")


def show_evaluations(kind: Kind) -> None:
    store = current_store()
    records = {record.id: record for record in list_evaluations(store, kind)}
    if not records:
        st.info("Nothing has been evaluated yet. Choose checked fields and some models, to see which does best.")
        return
    titles = {n: f"{n}. {each.name} · {each.created_by}, {local_time(each.created_at)}" for n, each in records.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        record = records[pick("evaluation", "Evaluation", titles)]
        entries = entries_of(record)
        found = {entry.title: entry.found for entry in entries if entry.found}
        file_name = f"evaluation-{record.id}.xlsx"
        st.download_button("XLSX", lambda: as_xlsx(full_tables(found)), file_name, icon=":material/download:")
        if st.button("Delete", icon=":material/delete:", help="It can be restored in History.", disabled=not may()):
            lab_bin.move_to_bin(store, current_user(), record)
            st.rerun()
    show_warnings(f"{entry.title}: {words}" for entry in entries if (words := entry.error or entry.caution))
    if not found:
        return

    overall, by_field = st.tabs(["Scores", "By field"])
    scores = {title: each.scores for title, each in found.items()}
    with overall:
        if kind == Kind.PHASES:
            show_scores(scores, record.scores["phases"])
            _show_errors([entry for entry in entries if entry.found], record.settings["field_ids"])
        else:
            table, chart = st.columns([3, 2], gap="medium")
            with table:
                show_scores(scores)
            with chart:
                _show_sweep(
                    found, record.settings["protocol"]["own_circle"], record.settings["protocol"]["target_grains"]
                )
    with by_field:
        rows = [
            {"Field": name, "Model": title}
            | {score_name(key, record.scores["phases"]): format_score(key, row[key]) for key in _BY_FIELD if key in row}
            for title, each in found.items()
            for name, row in each.by_field
        ]
        st.dataframe(rows, hide_index=True, placeholder="–")


def _show_sweep(found: Mapping[str, Evaluation], own_circle: bool, target_grains: int) -> None:
    chart = new_chart("Whole grains in the circle", "Mean error in G", 380)
    for title, each in found.items():
        chart.add_scatter(
            x=[target for target, _ in each.by_target],
            y=[scores.get("circle_g_error") for _, scores in each.by_target],
            customdata=[scores["circles"] for _, scores in each.by_target],
            hovertemplate="%{y:.2f} G, over %{customdata} fields",
            mode="lines+markers",
            name=literal(title),
        )
    show_chart(chart.update_yaxes(rangemode="tozero").update_layout(showlegend=True), "sweep")
    whose = "each side's own" if own_circle else "the reference's"
    st.caption(
        "AP50, mAP and boundary F1 are 1 at best. Biases and errors are 0 at best; a positive bias is too many grains. "
        f"The table's circle holds {target_grains} grains, and is {whose}. "
        "Circles that do not fit a field are left out."
    )


def _show_errors(entries: Sequence[Entry], field_ids: Sequence[int]) -> None:
    store = current_store()
    assert entries[0].found
    with st.container(horizontal=True):
        place = pick(
            "scored", "Field", {n: f"{n + 1}. {name}" for n, (name, _) in enumerate(entries[0].found.by_field)}
        )
        entry = entries[pick("errors_of", "Errors of", {n: entry.title for n, entry in enumerate(entries)})]
    field, path = get_field(store, field_ids[place]), store.files.path(entry.pictures[place])
    errors = Raster(f"errors:{path.name}", field.shape, lambda: read_micrograph(path, exclusions=()).pixels)
    left, right = st.columns(2)
    with left:
        show_viewer("evaluated", picture_of(field), link="errors", height_px=380)
    with right:
        show_viewer("errors", errors, legend=ERROR_COLOURS, link="errors", height_px=380)
