import io
from datetime import datetime

import openpyxl
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.sample_sheet import SheetRow, read_sample_sheet

CLEAN = 'Sample,Alloy,Heat,Anneal °C\nA1,316L,007,1050\nMüller 2,"Fe, pure",007,\n'
ROWS = [
    SheetRow("A1", {"alloy": "316L", "lot": "007"}, {"Anneal °C": "1050"}),
    SheetRow("Müller 2", {"alloy": "Fe, pure", "lot": "007"}, {}),
]


def delimited(by):
    return CLEAN.replace(",", by).replace(f"Fe{by}", "Fe,")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        ("sep=;\n" + delimited(";")).replace("\n", "\r\n").encode("cp1252"),
        delimited("\t").encode("utf-16"),
        ("Sample\nJob 12, for approval\n,,,\n" + CLEAN + ",,,\n\n" + CLEAN + "Total,,,1050").encode(),
        CLEAN.replace("Sample,Alloy,Heat", " SPECIMEN_ID , Material,Lot No.").replace("A1", "A1\xa0").encode(),
    ],
    ids=["clean", "bom", "european excel", "unicode text", "titles and repeats", "other headings"],
)
def test_a_csv_as_people_save_it(content):
    assert read_sample_sheet(content, "s.csv") == ROWS


def test_a_workbook_as_people_lay_it_out():
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me first"
    sheet = book.create_sheet()
    for row in ([], [None, "Job 12", datetime(2026, 3, 4)], [None, "Sample", "Alloy", "Heat", "Anneal °C"]):
        sheet.append(row)
    sheet.append([None, "A1", "316L", 7, 1050.0])
    sheet.append([None, "Müller 2", "Fe, pure"])
    sheet["D4"].number_format = "000"
    sheet.merge_cells("D4:D5")
    saved = io.BytesIO()
    book.save(saved)
    assert read_sample_sheet(saved.getvalue(), "s.xlsx") == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no column headed"),
        (b"Alloy,Lot\n316L,1", "no column headed “sample”"),
        (b"Sample,Lot\n", "no samples under it"),
        (b"Sample,Lot\nA,1\na,2", "two different rows for the sample a"),
        (b"Sample,Lot,lot\nA,1,2", "two columns headed"),
        (b"Sample,Carbon\nA,0,03", "Row 2 of s has more cells"),
        ("Sample,Note\nA,950°C".encode("cp932"), "save it as XLSX or CSV UTF-8"),
        (b"PK\x03\x04 cut", "cannot be read"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"Sample\n" + b"a\n" * 20_000, "more rows than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_sheet_is_refused(content, cause):
    with pytest.raises(GrainlibError, match=cause):
        read_sample_sheet(content, "s")
