"""The frame that every PDF report shares. Typst sets it from `page.typ`, which shapes any script."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, cast

import typst
from PIL import Image, ImageOps

from grainlib import colours
from grainlib.measure.comparison import DECISION_RULE, judge
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.phases import PhaseFieldMeasurement
from grainlib.report.overlay import Picture, as_jpeg
from grainlib.report.particulars import Particulars
from grainlib.report.plots import Plot
from grainlib.report.wording import describe_limits, describe_scale, interval

OVERLAY_SIDE_PX = 1000
"""Enough for 300 dots an inch at the size that overlays are printed."""

_FOLDER = Path(__file__).parent
_SCRIPTS = ("Arabic", "Hebrew", "Thai", "Devanagari", "Bengali", "Tamil")
_FONTS = ("Noto Sans", *(f"Noto Sans {script}" for script in _SCRIPTS), "WenQuanYi Micro Hei")
_LOGO_SIDE_PX = 800
_WIDEST_LOGO_ASPECT = 3.5

Fields = Sequence[FieldMeasurement] | Sequence[PhaseFieldMeasurement]
Facts = Sequence[tuple[str, str]]


class Report:
    """Blocks are set in the order in which they are added. Every string is printed as it is."""

    def __init__(self, title: str, particulars: Particulars) -> None:
        self.title, self.particulars = title, particulars
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def note(self, text: str) -> None:
        self._add("note", text=text)

    def facts(self, *columns: Facts) -> None:
        self._add("facts", columns=columns)

    def answer(self, figures: Facts) -> None:
        """The headline: its first figure is the largest thing on the page."""
        self._add("answer", figures=figures)

    def table(self, rows: Sequence[Mapping[str, str]], words: Iterable[str] = ()) -> None:
        """The first column takes the spare width. It and those named in `words` align left, and the rest right."""
        if rows:
            header = list(rows[0])
            aligns = ["wide", *("left" if name in words else "right" for name in header[1:])]
            self._add("table", header=header, aligns=aligns, rows=[list(row.values()) for row in rows])

    def charts(self, plots: Sequence[Plot], columns: int = 2) -> None:
        if plots:
            self._add("charts", plots=plots, columns=min(columns, len(plots)))

    def pictures(self, title: str, pictures: Iterable[tuple[str, Picture]], key: Mapping[str, str]) -> None:
        """Each has a caption. They are taken one at a time, so an iterator keeps one in memory."""
        entries = []
        for caption, picture in pictures:
            file = f"{len(self._files)}.jpg"
            self._files[file] = as_jpeg(picture)
            entries.append({"file": file, "caption": caption, "aspect": picture.shape[0] / picture.shape[1]})
        if entries:
            self.heading(title)
            self._add("pictures", pictures=entries, key=list(key.items()))

    def identity(self) -> None:
        self.facts([("Sample", self.particulars.sample_name), *self.particulars.details], self.particulars.signatures)

    def conformity(self, intervals: Mapping[str, tuple[float | None, float | None]], unit: str = "") -> None:
        """Judge each quantity that has both a result, given here by its interval, and limits."""
        verdicts = [
            (
                judge(*intervals[name], *limits),
                f"The specification of {name} is {describe_limits(*limits, unit)}, "
                f"and its interval is {interval(*intervals[name], '.2f')}.",
            )
            for name, limits in self.particulars.limits.items()
            if name in intervals
        ]
        if verdicts:
            self._add("verdicts", verdicts=verdicts)
            self.note(DECISION_RULE)

    def warnings(self, of_sample: Iterable[str], fields: Fields) -> None:
        names_by_warning: dict[str, list[str]] = {}
        for field in fields:
            for warning in field.warnings:
                names_by_warning.setdefault(warning, []).append(field.name)
        items = [
            *dict.fromkeys([*of_sample, *self.particulars.warnings]),
            *(f"{_some_of(names, fields)}: {warning}" for warning, names in names_by_warning.items()),
        ]
        self.heading("Warnings")
        self._add("list", items=items or ["None."])

    def method(self, facts: Facts, fields: Fields) -> None:
        names_by_scale: dict[str, list[str]] = {}
        for field in fields:
            names_by_scale.setdefault(describe_scale(field.calibration), []).append(field.name)
        scales = [("Calibration", f"{_some_of(names, fields)}: {scale}") for scale, names in names_by_scale.items()]
        self.heading("Method")
        self.facts([*facts, *scales, *self.particulars.software])

    def trail(self) -> None:
        """Who changed what, and which files the numbers come from."""
        rows = []
        for (name, change, _), run in groupby(self.particulars.edits, lambda e: (e.field_name, e.change, e.by.name)):
            edits = list(run)
            times = f" ({len(edits)} edits)" if len(edits) > 1 else ""
            rows.append({"Change": change + times, "Field": name, "By": str(edits[-1].by)})
        if rows:
            self.heading("Edits and other changes")
            self.table(rows, words=["Field", "By"])
        if hashes := self.particulars.file_hashes:
            self.heading("Original files")
            self.table([{"Field": name, "SHA-256": sha256} for name, sha256 in hashes], words=["SHA-256"])
        for title, text in self.particulars.listings:
            self.heading(title)
            self._add("listing", text=text)

    def as_pdf(self) -> bytes:
        return cast(bytes, self._compile("pdf"))

    def as_pictures(self) -> list[bytes]:
        """A PNG of each page."""
        pages = self._compile("png")
        return [pages] if isinstance(pages, bytes) else pages

    def _compile(self, file_format: Literal["pdf", "png"]) -> bytes | list[bytes]:
        about = self.particulars
        logo, logo_aspect = _as_png(about.logo) if about.logo else (b"", 0)
        standing = "Approved" if about.approved else "Draft"
        content = {
            "title": self.title,
            "reference": " · ".join(filter(None, [about.reference, standing])),
            "lab_name": about.lab_name,
            "lab_address": about.lab_address,
            "has_logo": bool(logo),
            "logo_aspect": min(logo_aspect, _WIDEST_LOGO_ASPECT),
            "notices": about.notices,
            "footer": " · ".join(
                filter(
                    None, [about.sample_name, about.reference, standing, "The results apply only to the items tested."]
                )
            ),
            "blocks": self._blocks,
            "fonts": _FONTS,
            "colours": [colours.INK, colours.ACCENT, colours.GRID],
        }
        files = {
            "main.typ": (_FOLDER / "page.typ").read_bytes(),
            "report.json": json.dumps(content, ensure_ascii=False).encode(errors="replace"),
            "logo.png": logo,
            **self._files,
        }
        with TemporaryDirectory() as folder:
            for name, data in files.items():
                Path(folder, name).write_bytes(data)
            return typst.compile(str(Path(folder, "main.typ")), font_paths=_fonts(), format=file_format)

    def _add(self, kind: str, **content: object) -> None:
        self._blocks.append({"kind": kind, **content})


@cache
def _fonts() -> typst.Fonts:
    """Ours come first. The machine's own serve for any script that they lack."""
    return typst.Fonts(font_paths=[str(_FOLDER / "fonts")])


def _some_of(names: list[str], fields: Fields) -> str:
    return "Every field" if len(names) == len(fields) > 1 else ", ".join(names)


def _as_png(image: bytes) -> tuple[bytes, float]:
    """The image, small and upright, and its width over its height."""
    with Image.open(io.BytesIO(image)) as opened:
        logo = ImageOps.exif_transpose(opened).convert("RGBA")
    logo.thumbnail((_LOGO_SIDE_PX, _LOGO_SIDE_PX))
    file = io.BytesIO()
    logo.save(file, "png")
    return file.getvalue(), logo.width / logo.height
