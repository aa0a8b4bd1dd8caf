"""A backup: gzipped JSON lines. A heading comes first, and then a line for each record."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

from isal import igzip, isal_zlib
from pydantic import AwareDatetime, BaseModel, ValidationError

from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.records import Output

BACKED_UP = (
    topics.ALERTING_STATE,
    topics.ALERTS,
    topics.COMMANDS,
    topics.TRENDS,
    topics.EVIDENCE,
    topics.SNAPSHOTS,
)

_VERSION = 1
_NAMED = {topic.name: topic for topic in BACKED_UP}
_LONGEST_LINE = 2 * topics.MAX_RECORD_BYTES


class Heading(BaseModel):
    format: Literal["coilwatch-backup"]
    version: int = _VERSION
    taken: AwareDatetime
    prefix: str


class _Line(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    topic: str
    key: bytes
    value: bytes


def write_backup(path: Path, heading: Heading, outputs: Iterable[Output]) -> None:
    """Replace `path` only once the whole backup is on disk."""
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as raw:
            try:
                # Most of it is samples, which a higher level hardly makes smaller.
                with igzip.IGzipFile("", "wb", 1, raw) as file:
                    file.write(heading.model_dump_json().encode() + b"\n")
                    for output in outputs:
                        line = _Line(topic=output.topic.name, key=output.key, value=output.value)
                        file.write(line.model_dump_json().encode() + b"\n")
                raw.flush()
                os.fsync(raw.fileno())
                Path(raw.name).replace(path)
            finally:
                Path(raw.name).unlink(missing_ok=True)
    except OSError as error:
        raise BadInputError(f"{path} cannot be written: {error.strerror}") from error


def is_backup(path: Path) -> bool:
    with suppress(EOFError, isal_zlib.error), igzip.IGzipFile(path) as file:
        return b'"coilwatch-backup"' in file.readline(_LONGEST_LINE)
    return False


def read_backup(path: Path) -> Iterator[Output]:
    """Damage may show only at the end, where gzip keeps its checksum."""
    try:
        with igzip.IGzipFile(path) as file:
            lines = iter(partial(file.readline, _LONGEST_LINE), b"")
            if (version := Heading.model_validate_json(next(lines, b"")).version) != _VERSION:
                raise BadInputError(f"{path} is of format {version}. Use a later Coilwatch.")
            for line in map(_Line.model_validate_json, lines):
                yield Output(_NAMED[line.topic], line.key, line.value)
    except (igzip.BadGzipFile, EOFError, isal_zlib.error, ValidationError, KeyError) as error:
        raise BadInputError(
            f"{path} is damaged, cut short, or not from `coilwatch backup`. Use another copy."
        ) from error
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
