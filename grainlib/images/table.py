"""Read a CSV or XLSX table as people save it: any delimiter, titles above the header, blank rows and merged cells."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from datetime import datetime, time
from itertools import islice, zip_longest

from charset_normalizer import from_bytes

from grainlib.errors import GrainlibError

MAX_TABLE_BYTES = 5 * 2**20
MAX_TABLE_ROWS = 20_000
_MAX_COLUMNS = 200
_HEADER_WITHIN_ROWS = 30

Grid = list[list[str]]


def read_table(content: bytes, name: str, key_headings: Collection[str]) -> list[dict[str, str]]:
    """Each row as text by heading. The header is the first row with one of `key_headings`, compared by `folded`."""
    if len(content) > MAX_TABLE_BYTES:
        raise GrainlibError(f"{name} is over the limit of {MAX_TABLE_BYTES // 2**20} MB for a table.")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise GrainlibError(f"{name} is an old or password-protected Excel file. Save it as plain XLSX or CSV.")
    try:
        grids = list(_sheets(content) if content.startswith(b"PK\x03\x04") else _splittings(content))
    except Exception as error:  # openpyxl raises nearly every type on a broken file.
        raise GrainlibError(f"{name} cannot be read as CSV or XLSX ({error}).") from error
    headers = [
        (sum(map(bool, row)) > 1, -order, -index, grid)
        for order, grid in enumerate(grids)
        for index, row in enumerate(grid[:_HEADER_WITHIN_ROWS])
        if any(folded(cell) in key_headings for cell in row)
    ]
    if not headers:
        raise GrainlibError(f"{name} has no column headed “{next(iter(key_headings))}”.")
    *_, minus_index, grid = max(headers, key=lambda header: header[:3])
    if len(grid) > MAX_TABLE_ROWS:
        raise GrainlibError(f"{name} has more rows than the limit of {MAX_TABLE_ROWS}.")
    return list(_rows(grid, -minus_index, name))


def folded(text: str) -> str:
    """`text` without the differences of case, spacing and punctuation that headings are typed with."""
    return " ".join(re.sub(r"[_.:*#-]", " ", unicodedata.normalize("NFKC", text)).casefold().split())


def _rows(grid: Grid, header_index: int, name: str) -> Iterator[dict[str, str]]:
    header = grid[header_index]
    headings = [folded(heading) for heading in header if heading]
    if repeated := next((heading for heading in headings if headings.count(heading) > 1), None):
        raise GrainlibError(f"{name} has two columns headed “{repeated}”. Rename one.")
    for number, row in enumerate(grid[header_index + 1 :], header_index + 2):
        if any(row[len(header) :]):
            raise GrainlibError(f"Row {number} of {name} has more cells than headings. Quote any cell with a comma.")
        cells = {heading: cell for heading, cell in zip_longest(header, row, fillvalue="") if heading}
        if any(cells.values()) and row != header:
            yield cells


def _splittings(content: bytes) -> Iterator[Grid]:
    """The text split at each delimiter; only the right one shows the header."""
    text = from_bytes(content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise ValueError("its text is neither Unicode nor Western European; save it as XLSX or CSV UTF-8")
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(str(text), newline=""), delimiter=delimiter, skipinitialspace=True)
        yield [[_as_text(cell) for cell in row] for row in islice(rows, MAX_TABLE_ROWS + 1)]


def _sheets(content: bytes) -> Iterator[Grid]:
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        size = {"max_row": min(sheet.max_row, MAX_TABLE_ROWS + 1), "max_col": min(sheet.max_column, _MAX_COLUMNS)}
        grid = [[_as_text(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows(**size)]
        for merged in sheet.merged_cells.ranges:
            for row in grid[merged.min_row : merged.max_row] if merged.min_col <= _MAX_COLUMNS else []:
                row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
        while grid and not any(grid[-1]):  # Formatting alone makes rows exist.
            grid.pop()
        yield grid


def _as_text(value: object, number_format: str = "") -> str:
    """A cell as the spreadsheet shows it."""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        padding = len(number_format) if set(number_format) == {"0"} else 1
        value = f"{value * 100:.12g}%" if number_format.endswith("%") else f"{value:0{padding}.15g}"
    text = unicodedata.normalize("NFC", "" if value is None else str(value))
    return " ".join(re.sub("[\u200b\ufeff]", "", text).split())
