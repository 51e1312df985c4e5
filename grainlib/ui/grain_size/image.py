"""The field in the viewer, with the chosen count drawn on it and the tools that correct it."""

from grainlib import colours
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.methods import Method
from grainlib.store.records import Field, Revision
from grainlib.ui.corrections import Editor, GrainEditor
from grainlib.ui.grain_size import counts, manual_count
from grainlib.ui.pickers import choose, chosen
from grainlib.ui.rasters import doubt_layer, grain_layers, picture_of
from grainlib.ui.viewer import ViewerEvent, show_viewer


def chosen_target(default: int) -> int:
    """Where the slider stands. It changes only the view: a result's own target is part of its method."""
    text = chosen("target") or ""
    is_valid = text.isdecimal() and len(text) < 9 and counts.LOWEST_TARGET <= int(text) <= counts.HIGHEST_TARGET
    return int(text) if is_valid else default


def show_field(
    field: Field, revision: Revision, measured: FieldMeasurement, view: str, target_grains: int, *, is_editable: bool
) -> None:
    drawing = counts.draw(view, measured, target_grains)
    shapes, legend, focus = list(drawing.shapes), dict(drawing.legend), None
    editor: Editor | None = None
    if view == Method.MANUAL:
        # A check by hand is worth more without the model's answer in view.
        layers = grain_layers(field, revision, name="Model's outlines", visible=False)
        editor = manual_count.CountEditor(revision, measured)
        shapes += manual_count.shapes_of(editor.clicks)
    elif revision.grains is None:
        layers, legend = [], {}
    else:
        layers = grain_layers(field, revision, drawing.palette, drawing.table)
        if other_classes := _class_legend(measured):
            legend |= other_classes
        else:
            del layers[1]  # It would draw nothing, at the cost of a layer.
        if measured.doubt_count is not None:
            layers.append(doubt_layer(field, revision))
        editor = GrainEditor(revision, has_doubts=bool(measured.doubt_count))
        if is_editable:
            shapes, focus = shapes + editor.shapes, editor.focus

    def handle(event: ViewerEvent) -> None:
        if event.tool == "target":
            choose("target", event.value)
        elif editor and is_editable:
            editor.handle(event)

    show_viewer(
        "grain_size",
        picture_of(field),
        um_per_px=revision.calibration.um_per_px if revision.calibration else None,
        layers=layers,
        shapes=shapes if editor else (),
        legend=legend,
        tools=editor.tools if editor and is_editable else (),
        active_tool="inside" if view == Method.MANUAL else None,
        on_event=handle,
        panel=drawing.panel if editor else None,
        focus=focus,
        height_px=600,
    )


def _class_legend(measured: FieldMeasurement) -> dict[str, str]:
    classes = {
        "Pore or second phase": (colours.SECOND_PHASE, measured.second_phase_fraction),
        "Unassigned": (colours.UNASSIGNED, measured.unassigned_fraction),
        "Excluded": (colours.EXCLUDED, measured.excluded_fraction),
    }
    return {f"{words} {100 * share:.1f} %": colour for words, (colour, share) in classes.items() if share}
