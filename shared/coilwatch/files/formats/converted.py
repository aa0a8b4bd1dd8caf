"""Workbooks, Parquet and UTF-16 as recordings. Each is copied to UTF-8 text, and read as that."""

import csv
import shutil
from collections.abc import Iterable
from dataclasses import replace

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats import parquet, workbook
from coilwatch.files.formats.delimited.reader import read_text
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.unpacking import check_unpacked_size

_ROWS_BETWEEN_CHECKS = 1 << 14


def read_workbook(file: InputFile, options: ReadOptions) -> Contents:
    if not (sheets := workbook.read_sheets(file, options.sheet)):
        raise BadInputError(f"{file} is empty")
    name = file.notes.guesses["sheet"] = max(sheets, key=lambda name: sheets[name].height)
    if others := [other for other in sheets if other != name]:
        file.warn(f"{file}: reading the sheet {name}, not {', '.join(others)}. --sheet chooses.")
    return _read_rows(file, workbook.sheet_rows(file, sheets[name]), options, "workbook")


def read_parquet(file: InputFile, options: ReadOptions) -> Contents:
    contents = _read_rows(file, parquet.parquet_rows(file), options, "Parquet")
    (stream,), (rate_hz, unit) = contents.streams, parquet.stated_rate_and_unit(file)
    channels = tuple(replace(each, unit=each.unit or unit) for each in stream.channels)
    stream = replace(stream, channels=channels, rate_hz=stream.rate_hz or rate_hz)
    return replace(contents, streams=(stream,))


def read_utf16(file: InputFile, options: ReadOptions) -> Contents:
    copy = file.temporary_file("copy.txt")
    with (
        file.path.open(encoding=file.encoding, errors="replace", newline="") as source,
        copy.path.open("w", encoding="utf-8", newline="") as target,
    ):
        shutil.copyfileobj(source, target)
    return read_text(copy, options)


def _read_rows(
    file: InputFile, rows: Iterable[list[str]], options: ReadOptions, form: str
) -> Contents:
    copy = file.temporary_file("copy.txt")
    with copy.path.open("w", encoding="utf-8", errors="replace", newline="") as target:
        writer = csv.writer(target, delimiter="\t", lineterminator="\n")
        for number, cells in enumerate(rows):
            writer.writerow([cell.replace("\n", " ") for cell in cells])
            if number % _ROWS_BETWEEN_CHECKS == 0:
                check_unpacked_size(file, target.tell())
    contents = read_text(copy, replace(options, delimiter="\t"), has_typed_cells=True)
    return replace(contents, format=form)
