"""Results over time or over a numeric tag, against specification limits."""

from collections import Counter
from datetime import datetime

import streamlit as st

from grainlib import colours
from grainlib.lab import comparisons
from grainlib.lab.comparisons import TAG, Compared
from grainlib.measure.comparison import DECISION_RULE, Conformity, trend
from grainlib.store.records import Kind, Limit
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.compare.overview import CHART_HEIGHT_PX, add_points
from grainlib.ui.compare.selection import Selection
from grainlib.ui.pickers import pick
from grainlib.ui.problems import show_warnings
from grainlib.ui.text import escape

_DATE = "Date added"
_SECONDS_A_DAY = 86_400
# Shape carries the verdict as well as colour.
_SYMBOLS = {Conformity.PASS: "circle", Conformity.TOO_CLOSE: "diamond-open", Conformity.FAIL: "x", None: "circle"}
_COLOURS = {
    Conformity.PASS: colours.SERIES[2],
    Conformity.TOO_CLOSE: colours.SERIES[1],
    Conformity.FAIL: colours.SERIES[5],
}


def show_trend(selection: Selection) -> None:
    tags = {
        name for e in selection.entries for name, text in e.result.sample.tags.items() if comparisons.tag_number(text)
    }
    with st.container(horizontal=True):
        axis = pick("over", "Over", {name: name for name in [_DATE, *sorted(TAG + tag for tag in tags)]}, width=300)
        typed = _typed_limit(selection)
    placed, x_title, step = _place(selection.entries, axis)
    entries = [entry for entry, _ in placed]

    chart, is_grouped = (
        new_chart(literal(x_title), literal(selection.title), CHART_HEIGHT_PX),
        len(selection.groups) > 1,
    )
    for number, (group, members) in enumerate(selection.groups.items()):
        for verdict, symbol in _SYMBOLS.items():
            ids = {entry.result.id for entry in members if entry.conformity(typed) == verdict}
            if points := [point for point in placed if point[0].result.id in ids]:
                colour = (
                    _COLOURS[verdict] if verdict and not is_grouped else colours.SERIES[number % len(colours.SERIES)]
                )
                name = literal(", ".join(filter(None, [group, verdict])) or "No limits")
                style = {
                    "name": name,
                    "marker_symbol": symbol,
                    "marker_color": colour,
                    "marker_line_width": 2,
                    "marker_line_color": colour,
                }
                add_points(chart, selection, [entry for entry, _ in points], [x for _, x in points], **style)
    limits = {typed or entry.limit for entry in entries} - {None}
    if len(limits) == 1 and (limit := limits.pop()):
        for end, words in ((limit.low, "Lowest allowed"), (limit.high, "Highest allowed")):
            if end is not None:
                line = {"color": colours.INK, "dash": "dash", "width": 1}
                chart.add_hline(end, line=line, opacity=1, annotation_text=f" {words}", annotation_position="right")
                chart.update_layout(margin_r=110)
    show_chart(chart, "trend")

    if verdicts := Counter(filter(None, (entry.conformity(typed) for entry in entries))):
        st.markdown(" · ".join(f"**{verdict}:** {verdicts[verdict]}" for verdict in Conformity))
        st.caption(DECISION_RULE + " The samples' limits differ, so none is drawn." * (len(limits) > 1))
    _show_slope(selection, placed, step)


def _typed_limit(selection: Selection) -> Limit | None:
    low, high = (
        st.number_input(
            label, value=None, step=0.5, placeholder="The sample's own", width=220, key=key, bind="query-params"
        )
        for key, label in (("lowest", "Lowest allowed"), ("highest", "Highest allowed"))
    )
    if low is not None and high is not None and low > high:
        show_warnings(["The lowest is above the highest, so each sample's own limits are used."])
        return None
    return None if low is None and high is None else Limit(selection.quantity, low, high)


def _place(entries: list[Compared], axis: str) -> tuple[list[tuple[Compared, float | datetime]], str, str]:
    """Each entry's place along the axis, the axis's title, and the words for one unit of it."""
    if axis == _DATE:
        return [(entry, entry.result.sample.created_at) for entry in entries], f"{_DATE} (UTC)", "day"
    tag = axis.removeprefix(TAG)
    numbers = [comparisons.tag_number(entry.result.sample.tags.get(tag, "")) for entry in entries]
    # "30 min" and "2 h" do not lie on one axis, so only the commonest unit is plotted.
    units = Counter(number[1] for number in numbers if number and number[1])
    unit = units.most_common(1)[0][0] if units else ""
    placed: list[tuple[Compared, float | datetime]] = []
    left_out = []
    for entry, number in zip(entries, numbers, strict=True):
        if number and number[1] in (unit, ""):
            placed.append((entry, number[0]))
        else:
            left_out.append(entry.name)
    if left_out:
        show_warnings(
            [f"Left out, as their “{tag}” is not a plain number{f' of {unit}' if unit else ''}: {', '.join(left_out)}."]
        )
    return placed, f"{tag}, {unit}" if unit else tag, unit or f"unit of {tag}"


def _show_slope(selection: Selection, placed: list[tuple[Compared, float | datetime]], step: str) -> None:
    place_of = {e.result.id: x.timestamp() / _SECONDS_A_DAY if isinstance(x, datetime) else x for e, x in placed}
    unit = "G" if selection.kind == Kind.GRAINS else "points"
    for group, members in selection.groups.items():
        entries = comparisons.newest_of_each_sample(entry for entry in members if entry.result.id in place_of)
        places = [place_of[entry.result.id] for entry in entries]
        slope = trend(places, [entry.value for entry in entries])
        # Samples that were added in one sitting show no trend in time.
        if slope and slope.ends and (step != "day" or max(places) - min(places) >= 1):
            verdict = "a clear trend" if slope.is_clear else "no clear trend"
            fit = f"{slope.value:+.2g} {unit} per {step} (95 % interval {slope.ends[0]:+.2g} to {slope.ends[1]:+.2g})"
            st.markdown(escape(f"{group + ': a' if group else 'A'} straight line gives {fit}: {verdict}."))
