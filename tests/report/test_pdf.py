import io

import numpy as np
import pytest
import typst
from pypdf import PdfReader

from grainlib.images.micrograph import Micrograph
from grainlib.measure.field import measure_field
from grainlib.measure.methods import Method
from grainlib.measure.phases import measure_phase_field, measure_phase_sample
from grainlib.measure.sample import measure_sample
from grainlib.report import pdf
from grainlib.report.grain_pdf import grain_report
from grainlib.report.particulars import Particulars
from grainlib.report.phase_pdf import phase_report
from grainlib.segment.phase_map import PhaseMap
from tests.measure.structures import ONE_UM, as_map, squares
from tests.report.reading import text_of

GREY = Micrograph(np.full((300, 300), 180, np.uint8))


def report_on(maps, name="Bar 1", method=Method.WHOLE_FIELD, calibration=ONE_UM, **particulars):
    fields = [measure_field(grain_map, calibration, name=name) for grain_map in maps]
    about = Particulars(sample_name=name, **particulars)
    return grain_report(fields, measure_sample(fields, method), about, [(GREY, each) for each in maps]).as_pdf()


@pytest.fixture(scope="module")
def grains():
    return as_map(squares()[10:310, 10:310])


def test_every_page_is_numbered_and_every_field_is_pictured(grains):
    pages = PdfReader(io.BytesIO(report_on([grains] * 7))).pages
    assert len(pages) > 1
    assert all(f"Page {number} of {len(pages)}" in page.extract_text() for number, page in enumerate(pages, 1))
    assert sum(page.extract_text().count("Bar 1 · G 8.33") for page in pages) == 7
    assert "End of report" in pages[-1].extract_text()


@pytest.mark.parametrize("name", ["=1+1", "<b>x</b>", "*a*_b_", '#panic("x") $y$ \\n -- [z] // @w'])
def test_names_stay_text(grains, name):
    assert f"Sample {name} " in text_of(report_on([grains], name))


def test_other_scripts_print_with_the_shipped_fonts_alone(grains, monkeypatch):
    shipped = typst.Fonts(include_system_fonts=False, font_paths=[str(pdf._FOLDER / "fonts")])
    monkeypatch.setattr(pdf, "_fonts", lambda: shipped)
    words = [
        "γ′αβδμΩ",
        "Образец",
        "試料かなカナ",
        "晶粒度样品",
        "시료",
        "عينة",
        "דגימה",
        "नमूना",
        "ตัวอย่าง",
        "নমুনা",
        "மாதிரி",
    ]
    content = report_on([grains], " ".join(words))
    fonts = {
        font["/BaseFont"]
        for font in (f.get_object() for f in PdfReader(io.BytesIO(content)).pages[0]["/Resources"]["/Font"].values())
    }
    for family in ("NotoSans-Regular", "Arabic", "Hebrew", "Devanagari", "Thai", "Bengali", "Tamil", "WenQuanYi"):
        assert any(family in font for font in fonts)
    assert all(word in text_of(content) for word in words[:5])


@pytest.mark.parametrize("method", list(Method))
def test_each_method_shows_its_working(grains, method):
    text = text_of(report_on([grains], method=method))
    assert method.label in text
    assert ("Grains per mm²" if method.is_planimetric else "Mean intercept, µm") in text
    assert "compliant" not in text


def test_a_result_without_a_g_says_why_and_is_not_judged(grains):
    text = text_of(report_on([grains], calibration=None, limits={"G": (5, 9)}))
    assert "no G" in text
    assert "No scale is known" in text
    assert "specification" not in text


def test_the_phase_report():
    classes = np.zeros((300, 300), np.uint8)
    classes[100:130], classes[200:215, 30:60] = 1, 2
    phase_map = PhaseMap(classes, ("matrix", "oxide", "pore"))
    fields = [measure_phase_field(phase_map, ONE_UM, name=name) for name in "ab"]
    about = Particulars(sample_name="Coating", limits={"pore": (None, 0.4)})
    text = text_of(phase_report(fields, measure_phase_sample(fields), about, [(GREY, phase_map)] * 2).as_pdf())
    for words in (
        "10.0 %",
        "0.50 %",
        "Fail. The specification of pore is at most 0.4 %",
        "oxide: thickness, µm",
        "E1245",
    ):
        assert words in text
    assert "no fractions" in text_of(phase_report([], measure_phase_sample([]), about).as_pdf())
