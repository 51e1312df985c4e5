import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
import tifffile
from pypdf import PdfReader

from grainlib import __version__
from grainlib.images.calibration import Calibration
from grainlib.lab import fields, reports, results, revisions, samples, settings
from grainlib.lab.bin import move_to_bin
from grainlib.lab.numbers import GrainMethod
from grainlib.measure.manual import Clicks
from grainlib.measure.methods import Method
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.records import Kind, Limit, Role, Verdict
from tests.lab.fixtures import DRAWN, add_sample, add_segmented_field, etched, png, squares
from tests.report.reading import text_of


def pdf_text(store, result):
    return text_of(reports.report_of(store, results.get_result(store, result.id)).as_pdf())


def test_a_report_holds_all_that_a_lab_signs(store, team):
    analyst = team[Role.ANALYST]
    settings.set_lab_name(store, team[Role.ADMIN], "Metals Lab", "Hall 4")
    settings.set_lab_logo(store, team[Role.ADMIN], png(np.full((20, 40, 3), 90, np.uint8)))
    sample = add_sample(store, analyst, alloy="304L", lot="L-7", tags={"anneal": "950 °C"}, limits=[Limit("G", 7, 9)])
    first, second, _, _ = (add_segmented_field(store, analyst, sample, seed=seed) for seed in range(4))
    for label in (41, 61):
        grains = revisions.load_grain_map(store, first)
        merged = replace(grains, labels=np.where(grains.labels == label, label + 1, grains.labels))
        first = revisions.edit_map(store, analyst, first, merged, "Merged 2 grains")
    revisions.set_verdict(store, analyst, second, Verdict.REJECTED, "Scratched")
    result = results.approve(store, team[Role.APPROVER], results.current_result(store, sample.id).id)

    content = reports.report_of(store, result).as_pdf()
    for words in (
        "Metals Lab Hall 4",
        "Sample Bar 1 Dataset Heat 42 Alloy 304L Lot L-7 Tags anneal: 950 °C",
        "Measured by analyst,",
        "Approved by approver,",
        "8.3 8.3 to 8.3 1.5 % 3 574",
        "Pass. The specification of G is 7 to 9",
        "Automatic image analysis after ASTM E1382",
        "Area 401 µm²; diameter 20.0 µm",
        "Every field: 1 µm/px (typed)",
        "field 2.png was rejected: Scratched",
        "Merged 2 grains (2 edits) field 1.png analyst,",
        "Sizes of whole grains",
        f"drawn on cpu Software grainlib {__version__}",
    ):
        assert words in text_of(content)
    assert "Draft" not in text_of(content)
    assert ("Specification", "Pass: G must be 7 to 9") in reports.report_tables(store, result)["about"].rows
    assert fields.get_field(store, first.field_id).file_sha256 in text_of(content).replace(" ", "")
    assert len(PdfReader(io.BytesIO(content)).pages[0].images) == 1


def test_a_report_names_those_who_measured_and_what_is_in_the_bin(store, team):
    analyst, approver, admin = (team[role] for role in (Role.ANALYST, Role.APPROVER, Role.ADMIN))
    sample = add_sample(store, admin)
    replaced, binned = (add_segmented_field(store, admin, sample, seed=seed) for seed in range(2))
    revision = revisions.import_map(store, analyst, replaced, squares(40), DRAWN, "Imported")
    revision = revisions.set_verdict(store, approver, revision, Verdict.ACCEPTED)
    revisions.import_map(store, admin, revision, PhaseMap(squares().classes, ("a", "b")), DRAWN, "Imported")
    move_to_bin(store, admin, fields.get_field(store, binned.field_id))
    samples.update_sample(store, admin, sample.id, lot="8")
    result = results.current_result(store, sample.id)
    about = " ".join(" ".join(row) for row in reports.report_tables(store, result)["about"].rows)
    for text in (pdf_text(store, result), about):
        assert "Measured by analyst, approver, 2" in text and "Last changed by admin, 2" in text
        assert "field 2.png is left out: moved to the bin by admin, 2" in text


def test_an_approved_report_stays_put_and_its_successor_names_it(store, admin):
    sample = add_sample(store, admin)
    revision = add_segmented_field(store, admin, sample)
    old = results.approve(store, admin, results.current_result(store, sample.id).id)
    revisions.set_calibration(store, admin, revision, Calibration(2))
    new = results.current_result(store, sample.id)
    assert "The sample has changed since" in pdf_text(store, old)
    assert "Draft: this result has not been approved." in pdf_text(store, new)

    results.approve(store, admin, new.id)
    for words in (f"Superseded by result {new.id}.", "field 1.png · G 8.33", "1 µm/px"):
        assert words in pdf_text(store, old)
    for words in (f"Replaces Result {old.id}", "field 1.png · G 6.33", "Set the scale to 2 µm/px"):
        assert words in pdf_text(store, new)


def test_the_workbook_and_archive(store, admin):
    sample = add_sample(store, admin, "=1+1")
    add_segmented_field(store, admin, sample, um_per_px=0.5)
    result = results.current_result(store, sample.id)

    book = openpyxl.load_workbook(io.BytesIO(reports.report_xlsx(store, result)))
    assert book.sheetnames == ["About", "Sample", "Fields", "Grains", "Histogram"]
    assert (book["About"]["B2"].value, book["About"]["B2"].data_type) == ("=1+1", "s")
    assert book["Sample"]["B2"].value == pytest.approx(10.334, abs=0.001)

    archive = zipfile.ZipFile(io.BytesIO(reports.report_archive(store, result)))
    assert np.array_equal(tifffile.imread(io.BytesIO(archive.read("01_field_1_png_labels.tif"))), squares().labels)
    assert json.loads(archive.read("results.json"))["sample"]["g"] == result.estimates[0].value
    assert reports.file_stem(result) == f"1_1_result_{result.id}"


def test_a_field_counted_only_by_hand(store, admin):
    sample = add_sample(store, admin)
    field, _ = fields.add_field(store, admin, sample.id, etched(squares()), "a.png")
    revision = revisions.set_calibration(store, admin, revisions.current_revision(store, field.id), Calibration(1))
    revisions.set_manual_count(store, admin, revision, Clicks((120, 160), 100, ((1, 1),) * 62, ((1, 1),) * 33))
    text = pdf_text(store, results.current_result(store, sample.id))
    assert "a.png · G 8.33" in text
    assert "Counted by hand in place of the model: a.png." in text


def test_the_phase_files(store, admin):
    sample, classes = add_sample(store, admin), np.zeros((240, 320), np.uint8)
    classes[60:120, 80:160] = 1
    revision = add_segmented_field(store, admin, sample)
    revisions.import_map(store, admin, revision, PhaseMap(classes, ("matrix", "γ′")), DRAWN, "Imported")
    result = results.current_result(store, sample.id, Kind.PHASES)
    assert "γ′, area" in pdf_text(store, result)
    assert reports.report_tables(store, result)["sample"].rows[1][:2] == ["γ′", 6.25]
    assert "01_field_1_png_classes.png" in zipfile.ZipFile(io.BytesIO(reports.report_archive(store, result))).namelist()


def test_a_check_by_hand_is_printed_and_an_unused_circle_is_not_warned_of(store, admin):
    sample = add_sample(store, admin)
    revision = add_segmented_field(store, admin, sample, squares(40))
    revisions.set_manual_count(store, admin, revision, Clicks((120, 140), 100, ((1, 1),) * 62, ((1, 1),) * 33))
    text = pdf_text(store, results.current_result(store, sample.id))
    assert "field 1.png: G 8.33 from 78.5 grains in a circle, against 6.33 automatically" in text
    assert "No circle" not in text
    results.set_grain_method(store, admin, sample.id, GrainMethod(Method.CIRCLE))
    assert "No circle" in pdf_text(store, results.current_result(store, sample.id))


def test_what_awaits_approval_is_neither_approved_nor_in_the_bin(store, admin):
    bars = [add_sample(store, admin, name) for name in ("Signed", "Binned", "Older", "Newer")]
    for sample in bars:
        add_segmented_field(store, admin, sample)
    signed, *_ = [results.current_result(store, sample.id) for sample in bars]
    results.approve(store, admin, signed.id)
    move_to_bin(store, admin, bars[1])
    assert [result.sample.name for result in reports.awaiting_approval(store, 9)] == ["Newer", "Older"]
