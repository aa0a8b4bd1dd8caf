"""A log of readings that is dropped into an asset's folder, as a SCADA system exports it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from coilwatch.errors import BadInputError
from coilwatch.files.logs.columns import is_named
from coilwatch.files.logs.joining import Log, join_logs
from coilwatch.files.logs.layout import NotALogError
from coilwatch.files.logs.options import LogOptions
from coilwatch.files.logs.reader import read_log
from coilwatch.signals.captures import stable_id
from coilwatch.signals.readings import Reading
from coilwatch_gateway.inputs.folder_scan import DONE
from coilwatch_gateway.validation import check_time

_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".xlsx", ".parquet")
_LIVE_NS = 86_400 * 10**9
"""Rows this much older than a log's newest are history, so a year's export raises no old alarm."""
_LAST_ROWS = "last-log-rows.txt"

log = structlog.get_logger()


@dataclass(frozen=True)
class DroppedLog:
    folder: Path
    rows: Log

    def new_readings(self) -> Iterator[Reading]:
        """Leave out the rows that the previous log had too, since exports overlap."""
        path = self.folder / DONE / _LAST_ROWS
        sent = set(path.read_text().split()) if path.exists() else set()
        live_from_ns = self.rows.times_ns[-1] - _LIVE_NS
        for reading in self.rows.readings(self.folder.name):
            if _row_id(reading) not in sent:
                yield replace(reading, backfill=bool(reading.time_ns < live_from_ns))

    def mark_sent(self) -> None:
        ids = map(_row_id, self.rows.readings(self.folder.name))
        (self.folder / DONE / _LAST_ROWS).write_text("\n".join(ids))


def open_log(path: Path, options: LogOptions, now_ns: int) -> DroppedLog | None:
    """Return None for a file that is no log, and so may be a recording."""
    if not path.is_file() or not path.name.lower().removesuffix(".gz").endswith(_SUFFIXES):
        return None
    try:
        file = read_log(path, path.parent.name, options)
    except NotALogError:
        return None
    # A probe that gave no number in this export must not cost the others.
    columns = {
        quantity: tuple(n for n in names if not any(is_named(out, n) for out in file.left_out))
        for quantity, names in options.columns.items()
    }
    rows = join_logs([file], replace(options, columns=columns))
    try:
        for time_ns in rows.times_ns[[0, -1]].tolist():
            check_time(time_ns, now_ns)
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}. Is --timezone right?") from error
    for note in file.notes:
        log.warning("a log is taken with a warning", path=str(path), reason=note)
    return DroppedLog(path.parent, rows)


def _row_id(reading: Reading) -> str:
    return stable_id(reading.time_ns, *(getattr(reading, name) for name in reading.quantities))
