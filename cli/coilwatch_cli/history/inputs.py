"""Logs and dated recordings, as one stream of readings and blocks in the order of their times."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import merge
from pathlib import Path
from typing import Any

from tqdm import tqdm

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, open_recording
from coilwatch.files.logs.joining import Log, join_logs
from coilwatch.files.logs.layout import NotALogError
from coilwatch.files.logs.options import LogOptions
from coilwatch.files.logs.reader import LogFile, read_log
from coilwatch.schema.alarms import Nameplate
from coilwatch.schema.documents import utc
from coilwatch.signals.captures import Block, check_name
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording
from coilwatch.signals.simulated import has_simulated
from coilwatch_cli.history.plausibility import check_has_windings, check_rating, check_temperatures

_TABLES = {".csv", ".tsv", ".txt", ".log", ".dat", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ""}
_PACKED = {".gz", ".zip"}
_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
    r"(?:[T _/-]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?(Z)?)?(?!\d)"
)


@dataclass(frozen=True)
class Inputs:
    paths: tuple[Path, ...]
    asset: str
    logs: LogOptions
    recordings: ReadOptions
    rated_current_a: float | None
    rated_voltage_v: float | None

    def rate(self, nameplate: Nameplate) -> Nameplate:
        """Return a nameplate with the ratings that the flags give."""
        given = {"rated_current_a": self.rated_current_a, "rated_voltage_v": self.rated_voltage_v}
        return nameplate.model_copy(update={name: v for name, v in given.items() if v})


@dataclass(frozen=True)
class AssetHistory:
    inputs: Inputs
    log: Log | None
    recordings: list[tuple[int, Path]]
    """Each with its start, the earliest first. They are opened again one at a time."""
    notes: list[str]
    """What was taken, left out and assumed."""
    is_simulated: bool = False

    @property
    def readings(self) -> int:
        return len(self.log.times_ns) if self.log else 0

    @property
    def span_ns(self) -> tuple[int, int]:
        ends_ns = self.log.times_ns[[0, -1]].tolist() if self.log else []
        ends_ns += [start_ns for start_ns, _ in self.recordings]
        return min(ends_ns), max(ends_ns)

    @property
    def extent(self) -> str:
        first, last = (f"{utc(time_ns):%Y-%m-%d %H:%M}" for time_ns in self.span_ns)
        kinds = (self.readings, "reading"), (len(self.recordings), "recording")
        counts = " and ".join(f"{n:,} {word}{'s' * (n > 1)}" for n, word in kinds if n)
        return f"{counts}, from {first} to {last} UTC"

    def items(self, backfill: bool) -> Iterator[Block | Reading]:
        """Yield everything, with a progress bar on a terminal."""
        readings = self.log.readings(self.inputs.asset, backfill) if self.log else ()
        timed: Iterable[tuple[int, Reading | Path]] = merge(
            ((r.time_ns, r) for r in readings), self.recordings, key=lambda at: at[0]
        )
        total = self.readings + len(self.recordings)
        for time_ns, item in tqdm(timed, total=total, unit=" rows", leave=False, disable=None):
            if isinstance(item, Reading):
                yield item
                continue
            recording = open_recording(item, self.inputs.recordings)
            capture = recording.capture(self.inputs.asset, time_ns, backfill)
            yield from (block for _, block in recording.blocks(capture))


def read_history(inputs: Inputs, is_final: bool = False) -> AssetHistory:
    """Every file is read before any is used, so a bad one stops the command at its start.

    `is_final` is for an import, which a second one with the right columns does not correct.
    """
    check_name("--asset", inputs.asset)
    logs: list[LogFile] = []
    recordings: dict[int, Path] = {}
    notes: list[str] = []
    simulated = False
    form = "reading {percentage:3.0f}%|{bar}|"
    with tqdm(total=len(inputs.paths), bar_format=form, leave=False, disable=None) as bar:
        for done, path in enumerate(dict.fromkeys(inputs.paths)):
            if log := _as_log(path, inputs, bar, done):
                check_temperatures(log)
                logs.append(log)
                notes += _describe(log)
            else:
                recording = open_recording(path, inputs.recordings)
                start_ns, note = _start_ns(path, recording, inputs.logs)
                recording.capture(inputs.asset, start_ns)
                if (other := recordings.setdefault(start_ns, path)) != path:
                    raise BadInputError(
                        f"{other} and {path} have the same time. Put each one's date and time in "
                        "its name, as in 2024-01-31T13-45-00.wav, or one recording's files in one "
                        "folder."
                    )
                notes += [*note, *recording.warnings]
                simulated |= has_simulated(track.source for track in recording.tracks.values())
            bar.update(done + 1 - bar.n)
    joined = join_logs(logs, inputs.logs) if logs else None
    if is_final:
        check_has_windings(logs, inputs.logs)
    if joined and inputs.rated_current_a:
        check_rating(joined, inputs.rated_current_a)
    notes = list(dict.fromkeys(notes))
    return AssetHistory(inputs, joined, sorted(recordings.items()), notes, simulated)


def _as_log(path: Path, inputs: Inputs, bar: "tqdm[Any]", done: int) -> LogFile | None:
    """A table is a log, unless --signal is given and it has no dates or no wanted column."""
    inner = path.with_suffix("") if path.suffix.lower() in _PACKED else path
    if path.is_dir() or inner.suffix.lower() not in _TABLES:
        return None
    may_be_recording = bool(inputs.recordings.signals or inputs.recordings.rate_hz)
    with suppress(*[NotALogError] * may_be_recording):
        log = read_log(path, inputs.asset, inputs.logs, lambda at: bar.update(done + at - bar.n))
        if log.series or not may_be_recording:
            return log
    return None


def _describe(log: LogFile) -> Iterator[str]:
    taken: dict[str, list[str]] = {}
    for series in log.series:
        taken.setdefault(series.quantity, []).append(series.heading)
    listed = "; ".join(f"{quantity} from {', '.join(names)}" for quantity, names in taken.items())
    left_out = ", ".join(log.left_out[:12]) + (" and others" if log.left_out[12:] else "")
    yield f"{log.path}: took {listed or 'nothing'}" + (f"; left out {left_out}" if left_out else "")
    yield from (f"{log.path}: {note}" for note in log.notes)


def _start_ns(path: Path, recording: Recording, options: LogOptions) -> tuple[int, list[str]]:
    """Return when a recording began: by its file, else its name, else when it was last changed."""
    start, notes = recording.start or _time_in_name(path), []
    if start is None:
        changed = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        start = changed - timedelta(seconds=recording.duration_s)
        notes = ["a recording with no date in it or in its name is dated by its file's last change"]
    elif start.tzinfo is None:
        start = start.replace(tzinfo=options.zone or UTC)
        if options.zone is None:
            notes = [
                "recordings' times that state no zone are taken as UTC; --timezone sets another"
            ]
    return round(start.timestamp() * 1e6) * 1000, notes


def _time_in_name(path: Path) -> datetime | None:
    for found in reversed(list(_DATE_IN_NAME.finditer("/".join(path.parts[-2:])))):
        year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
        with suppress(ValueError):
            return datetime(
                year, month, day, hour, minute, second, tzinfo=UTC if found[7] else None
            )
    return None
