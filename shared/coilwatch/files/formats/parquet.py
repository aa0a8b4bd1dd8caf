"""Parquet, through pyarrow, which is the `parquet` extra."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from coilwatch.errors import BadInputError
from coilwatch.files.formats.settings import as_settings, stated_rate, stated_unit
from coilwatch.files.input_file import InputFile

_BATCH_ROWS = 1 << 13


def is_parquet(file: InputFile) -> bool:
    return file.start.startswith(b"PAR1") and not file.start[4:5].isalnum()


@contextmanager
def opened(file: InputFile) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ModuleNotFoundError:
        raise BadInputError(
            f"{file} is Parquet, which needs pyarrow. Install the extra: coilwatch[parquet]."
        ) from None
    try:
        with pyarrow.parquet.ParquetFile(file.path) as table:
            yield table
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInputError(
            f"{file} is cut short or damaged ({error!s:.200}). Save it again."
        ) from error


def count_rows(file: InputFile) -> int:
    with opened(file) as table:
        return int(table.metadata.num_rows)


def stated_rate_and_unit(file: InputFile) -> tuple[float | None, str]:
    """Return what the metadata states for all the signals."""
    with opened(file) as table:
        schema = table.schema_arrow
        settings = [row for each in (schema, *schema) for row in as_settings(_metadata(each))]
        return stated_rate(settings), stated_unit(_metadata(schema))


def parquet_rows(file: InputFile) -> Iterator[list[str]]:
    """Yield the columns' names, and then each row as text."""
    with opened(file) as table:
        yield list(map(_heading, table.schema_arrow))
        for batch in table.iter_batches(_BATCH_ROWS):
            yield from map(list, zip(*map(_as_text, batch.columns), strict=True))


def _metadata(described: Any) -> dict[str, object]:
    stated = {
        key.decode(): v.decode(errors="replace") for key, v in (described.metadata or {}).items()
    }
    attributes = json.loads(stated.pop("PANDAS_ATTRS", "{}"))  # a DataFrame's `attrs`
    return stated | (attributes if isinstance(attributes, dict) else {})


def _heading(field: Any) -> str:
    import pyarrow

    unit = (
        field.type.unit if pyarrow.types.is_duration(field.type) else stated_unit(_metadata(field))
    )
    return f"{field.name} [{unit}]" if unit else str(field.name)


def _as_text(column: Any) -> list[str]:
    import pyarrow

    if pyarrow.types.is_nested(column.type) or pyarrow.types.is_binary(column.type):
        return [""] * len(column)
    texts: list[str] = column.cast(pyarrow.string()).fill_null("").to_pylist()
    return texts
