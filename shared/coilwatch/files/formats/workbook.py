"""A workbook's sheets as rows of text, through calamine: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from coilwatch.errors import BadInputError
from coilwatch.files.input_file import InputFile
from coilwatch.files.unpacking import check_unpacked_size, unpacking

_LARGEST_BYTES = 512 << 20
"""Unpacked. A sheet is read whole."""
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\3\4"


def is_workbook(file: InputFile) -> bool:
    """Some programs give text the ending .xls, so the name alone does not tell."""
    return file.start.startswith((_OLD_EXCEL, _ZIP)) and file.suffix.startswith((".xls", ".ods"))


def read_sheets(file: InputFile, chosen: str | None = None) -> dict[str, Any]:
    """Return the visible sheets that have cells, or the one that is chosen by name or number."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    if file.start.startswith(_ZIP):
        with unpacking(file), zipfile.ZipFile(file.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(file, size, _LARGEST_BYTES)
    with _reading(file), load_workbook(file.path) as book:
        listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
        if chosen is not None:
            named = [each.name for each in listed if each.name.casefold() == chosen.casefold()]
            numbered = [name for number, name in enumerate(names, 1) if str(number) == chosen]
            if not named + numbered:
                raise BadInputError(f"{file} has no sheet {chosen!r}. It has: {', '.join(names)}.")
            names = named or numbered
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    return {name: sheet for name, sheet in sheets.items() if sheet.end}


def sheet_rows(file: InputFile, sheet: Any) -> Iterator[list[str]]:
    """Yield every row from the sheet's first, with dates in ISO 8601."""
    with _reading(file):
        for row in sheet.iter_rows():
            yield [
                str(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in row
            ]


@contextmanager
def _reading(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (BadInputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise BadInputError(
            f"{file} cannot be read as a workbook ({error!s:.200}). Save it with no password."
        ) from error
