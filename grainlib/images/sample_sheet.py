"""A sheet of sample details, one row a sample."""

import re
from dataclasses import dataclass

from grainlib.errors import GrainlibError
from grainlib.images.table import folded, read_table

# Where a sheet has several of one detail's headings, the first here is taken and the others become tags.
_HEADINGS = {
    "name": (
        "sample",
        "sample name",
        "sample id",
        "sample no",
        "specimen",
        "specimen name",
        "specimen id",
        "name",
        "id",
    ),
    "alloy": ("alloy", "material", "grade"),
    "lot": ("lot", "lot no", "lot number", "heat", "heat no", "heat number", "batch"),
    "treatment": ("treatment", "heat treatment", "condition"),
    "etchant": ("etchant", "etch"),
    "plane": ("plane", "section plane", "section"),
    "notes": ("notes", "note", "comments", "comment", "remarks"),
}
_NOT_A_SAMPLE = re.compile(r"\W*|((sub|grand )?total|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class SheetRow:
    name: str
    details: dict[str, str]
    """Those of alloy, lot, treatment, etchant, plane and notes that are filled in."""
    tags: dict[str, str]
    """Every other filled cell, by its heading."""


def read_sample_sheet(content: bytes, name: str) -> list[SheetRow]:
    table = read_table(content, name, _HEADINGS["name"])
    present = {folded(heading): heading for row in table[:1] for heading in row}
    columns = {
        detail: heading
        for detail, spellings in _HEADINGS.items()
        if (heading := next(filter(None, map(present.get, spellings)), None))
    }
    rows: dict[str, SheetRow] = {}
    for cells in table:
        details = {detail: cells[heading] for detail, heading in columns.items() if cells[heading]}
        tags = {heading: cell for heading, cell in cells.items() if cell and heading not in columns.values()}
        if _NOT_A_SAMPLE.fullmatch(details.get("name", "")):
            continue
        row = SheetRow(details.pop("name"), details, tags)
        if rows.setdefault(row.name.casefold(), row) != row:
            raise GrainlibError(f"{name} has two different rows for the sample {row.name}. Keep one.")
    if not rows:
        raise GrainlibError(f"{name} has a header, but no samples under it.")
    return list(rows.values())
