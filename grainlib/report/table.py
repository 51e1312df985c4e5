"""Tables as CSV and XLSX files, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Cell = str | float | bool | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_IN_A_SHEET = 1_048_575


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    """A quantity's name ends in its unit."""
    rows: Sequence[Sequence[Cell]]

    @classmethod
    def of(cls, records: Iterable[Mapping[str, Cell]]) -> "Table":
        records = list(records)
        header = list(dict.fromkeys(name for record in records for name in record))
        return cls(header, [[record.get(name) for name in header] for record in records])


def as_csv(table: Table) -> bytes:
    """UTF-8 with the mark by which Excel knows it. A missing value is an empty cell.

    A CSV cannot type its cells, so text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(table.header)
    writer.writerows(
        ["'" + cell if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in table.rows
    )
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def as_xlsx(sheets: Mapping[str, Table]) -> bytes:
    """One sheet for each table. A table that is too long for one goes on in further sheets."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        for title, table in sheets.items():
            for part, first in enumerate(range(0, max(len(table.rows), 1), _ROWS_IN_A_SHEET)):
                sheet = book.add_worksheet(f"{title} {part + 1}" if part else title)
                # The plain `write` would take "=1+1" and "{=1+1}" for formulas, and an address for a link.
                sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
                sheet.write_row(0, 0, table.header, heading)
                for number, row in enumerate(table.rows[first : first + _ROWS_IN_A_SHEET], 1):
                    sheet.write_row(number, 0, row)
                for column, cells in enumerate(zip(table.header, *table.rows[:50], strict=True)):
                    widest = max(len(cell) if isinstance(cell, str) else 10 for cell in cells)
                    sheet.set_column(column, column, min(widest + 2, 70))
                sheet.freeze_panes(1, 0)
    return file.getvalue()


def significant(values: Iterable[float], digits: int = 6) -> list[float]:
    """Round away the digits that only make a long table longer."""
    return [float(f"{value:.{digits}g}") for value in values]
