import csv
import io
import re

import numpy as np
import openpyxl
import pytest

from grainlib.measure.phases import measure_phase_field, measure_phase_sample
from grainlib.measure.sample import measure_sample
from grainlib.report import table
from grainlib.report.grain_tables import grain_tables
from grainlib.report.phase_tables import phase_tables
from grainlib.report.table import Table, as_csv, as_xlsx
from grainlib.segment.phase_map import PhaseMap
from tests.measure.structures import ONE_UM, measured, squares

NAMES = ["=1+1", "{=1+1}", "@SUM(A1)", "-2+3", "<b>x</b>", "*a*_b_", "007", "http://example.org", 'a,"b"\nγ′ 試料']
WORDS = {"file", "method", "phase", "scale_source", "warnings", "place_in_circle", "grain_id"}
UNIT = re.compile(r"(^is_|(px|px2|um|um2|mm2|astm_g|percent|ratio|index|grains|fields|particles|intersections)$)")


def read_csv(found):
    return list(csv.DictReader(io.StringIO(as_csv(found).decode("utf-8-sig"))))


def test_text_stays_text_in_a_workbook():
    sheet = openpyxl.load_workbook(io.BytesIO(as_xlsx({"S": Table(["name", "g"], [[name, -1.5] for name in NAMES])})))[
        "S"
    ]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"][1:]] == [(n, "s", None) for n in NAMES]
    assert (sheet["B2"].value, sheet["B2"].data_type) == (-1.5, "n")


def test_no_csv_cell_is_a_formula():
    rows = read_csv(Table(["name", "g", "none"], [[name, -1.5, None] for name in NAMES]))
    assert [row["name"] for row in rows] == ["'=1+1", "{=1+1}", "'@SUM(A1)", "'-2+3", *NAMES[4:]]
    assert (rows[0]["g"], rows[0]["none"]) == ("-1.5", "")


def test_a_long_table_goes_on_in_another_sheet(monkeypatch):
    monkeypatch.setattr(table, "_ROWS_IN_A_SHEET", 2)
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx({"Grains": Table(["n"], [[1], [2], [3]])})))
    assert {sheet.title: [cell.value for cell in sheet["A"]] for sheet in book} == {
        "Grains": ["n", 1, 2],
        "Grains 2": ["n", 3],
    }


@pytest.fixture
def grains():
    fields = [measured(squares()[10:310, 10:310], name="a.tif"), measured(squares(), None, name="b.tif")]
    return grain_tables(fields, measure_sample(fields))


@pytest.fixture
def phases():
    classes = np.zeros((50, 100), np.uint8)
    classes[10:20], classes[30:34, 30:34] = 1, 2
    fields = [measure_phase_field(PhaseMap(classes, ("matrix", "oxide", "pore")), ONE_UM, name="a.tif")]
    return phase_tables(fields, measure_phase_sample(fields))


def test_every_column_names_its_unit(grains, phases):
    headers = {name for found in (*grains.values(), *phases.values()) for name in found.header}
    assert [name for name in headers - WORDS if not UNIT.search(name)] == []


def test_the_grain_table_adds_up_to_the_counts(grains):
    field, uncalibrated = read_csv(grains["fields"])
    rows = [row for row in read_csv(grains["grains"]) if row["file"] == "a.tif"]
    assert (
        sum(float(row["whole_field_weight_grains"]) for row in rows) == float(field["whole_field_count_grains"]) == 225
    )
    assert sum(row["place_in_circle"] == "inside" for row in rows) == int(field["circle_inside_grains"])
    assert {(row["area_um2"], row["size_astm_g"]) for row in rows if row["is_cut"] == "False"} == {("400.0", "8.334")}
    assert (uncalibrated["whole_field_astm_g"], uncalibrated["is_in_sample"]) == ("", "False")


def test_phase_tables(phases):
    assert [float(row["area_percent"]) for row in read_csv(phases["sample"])] == [79.68, 20, 0.32]
    assert [row["area_um2"] for row in read_csv(phases["particles"])] == ["1000.0", "16.0"]
    assert {row["thickness_um"] for row in read_csv(phases["thickness"])} == {"10.0"}
