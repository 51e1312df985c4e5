"""Scores as tables, with a lab's words for each."""

from collections.abc import Mapping, Sequence

from grainlib.learn.evaluation import Evaluation
from grainlib.learn.metrics import Scores
from grainlib.report.table import Table

_SCORE_NAMES = {
    "ap50": "AP50",
    "map": "mAP",
    "boundary_f1": "Boundary F1",
    "count_error": "Count error (grains)",
    "unlabelled": "Share in no grain",
    "g_bias": "G bias",
    "g_error": "G error",
    "reported_g_bias": "G bias, as reported",
    "reported_g_error": "G error, as reported",
    "without_g": "Fields given no G",
    "circles": "Circles compared",
    "unanswered": "Circles not answered",
    "n_inside_bias": "N inside bias (grains)",
    "n_inside_mape": "N inside error (%)",
    "n_intercepted_bias": "N intercepted bias (grains)",
    "n_intercepted_mape": "N intercepted error (%)",
    "n_a_mape": "N_A error (%)",
    "circle_g_bias": "G bias, circle",
    "circle_g_error": "G error, circle",
    "circle_g_mape": "G error, circle (%)",
    "paper_ap50": "AP50, with gaps",
    "paper_g_mape": "G error, with gaps (%)",
    "miou": "mIoU",
    "binary_miou": "mIoU, matrix or not",
    "fraction_error_points": "Fraction error (points)",
    "iou_0": "IoU, matrix",
}


def score_name(key: str, phase_names: Sequence[str] = ()) -> str:
    named = _SCORE_NAMES | {f"iou_{number}": f"IoU, {name}" for number, name in enumerate(phase_names)}
    return named.get(key) or key.replace("iou_", "IoU, phase ")


def format_score(key: str, value: float | None) -> str:
    if value is None:
        return "–"
    if key in ("without_g", "circles", "unanswered"):
        return f"{value:.0f}"
    sign = "+" if key.endswith(("bias", "count_error")) else ""
    return f"{value:{sign}.{1 if key.startswith(('n_', 'count')) else 2 if key.endswith(('mape', 'points')) else 3}f}"


def comparison(by_model: Mapping[str, Scores], phase_names: Sequence[str] = ()) -> Table:
    """As text: a row for each score and a column for each model."""
    keys = dict.fromkeys(key for scores in by_model.values() for key in scores)
    rows = [
        [score_name(key, phase_names), *(format_score(key, scores.get(key)) for scores in by_model.values())]
        for key in keys
    ]
    return Table(["Score", *by_model], rows)


def sweep(evaluations: Mapping[str, Evaluation]) -> Table:
    """As text: each model's G error in circles of each size, and in how many fields such a circle fits."""
    by_model = {model: dict(found.by_target) for model, found in evaluations.items() if found.by_target}

    def cell(scores: Scores) -> str:
        error = format_score("circle_g_error", scores.get("circle_g_error"))
        return f"{error} ({scores.get('circles', 0):.0f})"

    targets = sorted({target for by_target in by_model.values() for target in by_target})
    rows = [[str(target), *(cell(by_target.get(target, {})) for by_target in by_model.values())] for target in targets]
    return Table(["Grains in the circle", *(f"{model}: G error (fields)" for model in by_model)], rows)


def full_tables(evaluations: Mapping[str, Evaluation]) -> dict[str, Table]:
    """Every number, for spreadsheets: overall, by field, and by the circle's target if there are circles."""
    each = evaluations.items()
    tables = {
        "scores": Table.of({"model": model, **found.scores} for model, found in each),
        "fields": Table.of(
            {"model": model, "field": name, **row} for model, found in each for name, row in found.by_field
        ),
        "sweep": Table.of(
            {"model": model, "target_grains": target, **row} for model, found in each for target, row in found.by_target
        ),
    }
    return {name: table for name, table in tables.items() if table.rows}


def as_markdown(table: Table) -> str:
    """Padded, so that it reads as well in a terminal."""
    rows: Sequence[Sequence[str]] = [
        [str(cell).replace("|", "\\|") for cell in row] for row in (table.header, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
