"""Windows that are already cut, as `coilwatch export` writes them.

A file is the line `coilwatch-windows 1`, then WindowRecords of one layout of sensors, each after
its length in four little-endian bytes. They are read back as they are, and never cut again.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import NoReturn

from coilwatch.errors import BadInputError
from coilwatch.files.options import ReadOptions
from coilwatch.schema import protobuf
from coilwatch.schema.topics import MAX_RECORD_BYTES
from coilwatch.signals.captures import Capture, stable_id
from coilwatch.signals.recipe import CYCLES, GUARD_CYCLES
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.windows import Window

SUFFIX = ".windows"

_FIRST_LINE = b"coilwatch-windows 1\n"
_LENGTH_BYTES = 4


@dataclass(frozen=True)
class StoredWindows(Recording):
    """Stands for a recording in which the windows lie end to end. It has no raw samples."""

    path: Path
    spans: tuple[range, ...]
    """Where each record lies in the file."""
    layout: str

    @property
    def duration_s(self) -> float:
        return (len(self.spans) * CYCLES + 2 * GUARD_CYCLES) / self.line_hz

    def windows(
        self, capture: Capture | None = None, indexes: Iterable[int] | None = None
    ) -> Iterator[Window]:
        capture = capture or self.capture()
        for index in range(len(self.spans)) if indexes is None else indexes:
            window = _read_window(self.path, self.spans[index])
            if layout_of(window.capture) != self.layout:
                raise _damaged(self.path, f"window {index + 1} is of other sensors than the first")
            yield replace(
                window,
                capture=capture,
                index=index,
                signals={k: signal for k, signal in window.signals.items() if k in self.tracks},
                defects={k: defect for k, defect in window.defects.items() if k in self.tracks},
                partial={k: part for k, part in window.partial.items() if k in self.tracks},
            )

    def blocks(self, capture: Capture, block_s: float = 0.25) -> NoReturn:
        raise holds_no_samples(self.path)


def layout_of(capture: Capture) -> str:
    """Name what the windows of one file share."""
    sources = sorted(capture.sources, key=lambda source: source.kind)
    forms = [(s.kind, s.heterodyned, [*map(astuple, s.channels)]) for s in sources]
    return stable_id(json.dumps([round(capture.line_hz), forms]))


def append_window(path: Path, window: Window) -> None:
    record = protobuf.write_window_record(window)
    with path.open("ab") as file:
        if file.tell() == 0:
            file.write(_FIRST_LINE)
        file.write(len(record).to_bytes(_LENGTH_BYTES, "little") + record)


def open_windows(path: Path, options: ReadOptions) -> StoredWindows:
    spans = _find_records(path)
    first = _read_window(path, spans[0]).capture
    if options.line_hz not in (None, first.line_hz):
        raise BadInputError(f"{path} was cut for {first.line_hz:g} Hz mains. Leave out --line-hz.")
    sources = {source.kind: source for source in first.sources}
    for signal in options.signals:
        if signal.channels or signal.kind not in sources:
            raise BadInputError(
                f"{path} holds cut windows of {', '.join(sources)}. With it, --signal can name "
                "only those kinds, and no channels."
            )

    def refuse(start: int, end: int) -> NoReturn:
        raise holds_no_samples(path)

    kinds = [signal.kind for signal in options.signals] or list(sources)
    tracks = {kind: Track(sources[kind], 0, refuse) for kind in kinds}
    return StoredWindows(str(path), first.line_hz, tracks, path, spans, layout_of(first))


def holds_no_samples(path: Path) -> BadInputError:
    return BadInputError(
        f"{path} holds cut windows, and no raw samples. Give it to diagnose, learn, train or "
        "evaluate."
    )


def _find_records(path: Path) -> tuple[range, ...]:
    spans: list[range] = []
    try:
        with path.open("rb") as file:
            if file.read(len(_FIRST_LINE)) != _FIRST_LINE:
                raise _damaged(path, f"it does not start with {_FIRST_LINE.decode().strip()!r}")
            size = path.stat().st_size
            while prefix := file.read(_LENGTH_BYTES):
                span = range(file.tell(), file.tell() + int.from_bytes(prefix, "little"))
                if not 0 < len(span) <= MAX_RECORD_BYTES or span.stop > size:
                    raise _damaged(path, f"window {len(spans) + 1} is cut short or damaged")
                spans.append(span)
                file.seek(span.stop)
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
    if not spans:
        raise _damaged(path, "it holds no window")
    return tuple(spans)


def _read_window(path: Path, span: range) -> Window:
    with path.open("rb") as file:
        file.seek(span.start)
        record = file.read(len(span))
    try:
        item = protobuf.read_window_record(record)
    except BadInputError as error:
        raise _damaged(path, str(error)) from error
    if not isinstance(item, Window):
        raise _damaged(path, "it holds a reading")
    return item


def _damaged(path: Path, cause: str) -> BadInputError:
    return BadInputError(f"{path} cannot be read: {cause}. Export it again, with this version.")
