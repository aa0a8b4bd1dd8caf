"""Labelled windows, and how they are drawn from a manifest."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np
from tqdm import tqdm

from coilwatch.errors import BadInputError
from coilwatch.files import Entry, ReadOptions, open_recording, read_manifest
from coilwatch.schema.reference_tables import Reference
from coilwatch.signals.recording import Recording
from coilwatch.signals.simulated import has_simulated
from coilwatch.signals.windows import Window

MAX_WINDOWS = 20_000
"""Drawn from one manifest for training: 0.8 GB with three sources, and enough for these models."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Example:
    window: Window
    label: str
    group: str
    """For a generated window, the group that it derives from, or "" if from no single one."""
    recording: str
    """Tells one recording from another, and names it in messages."""
    generated: bool = False
    """Such a window is only ever trained on."""
    reference: Reference = field(default_factory=dict)
    """For a relative model: the window beside its group's healthy recordings."""
    pretraining: bool = False
    """It is one of the simulated windows that the shipped models learn from."""

    @property
    def simulated(self) -> bool:
        return has_simulated(self.window.capture.sources)


def input_files(manifest: Path) -> list[Path]:
    return [manifest, *(entry.path for entry in read_manifest(manifest))]


def load_examples(
    manifest: Path, options: ReadOptions, windows_per_recording: int | None = None
) -> list[Example]:
    """Return the windows that have a valid source, spread evenly over each recording."""
    entries = read_manifest(manifest)
    if len(entries) > MAX_WINDOWS:
        raise BadInputError(
            f"{manifest} lists {len(entries)} recordings, and training takes at most {MAX_WINDOWS}"
        )
    most = windows_per_recording or MAX_WINDOWS // len(entries)
    examples = []
    for entry in tqdm(entries, "reading", unit="file", leave=False, disable=None):
        cut = list(_cut(manifest, entry, options, most))
        defects = Counter(pair for example in cut for pair in example.window.defects.items())
        found = ", ".join(f"{kind} is {defect} in {n}" for (kind, defect), n in defects.items())
        if not (valid := [example for example in cut if example.window.signals]):
            raise BadInputError(
                f"{cut[0].recording} has no valid window: {found} of {len(cut)}. Remove the row."
            )
        if defects:
            _log.warning("%s: %s of %d windows, and left out", cut[0].recording, found, len(cut))
        examples += valid
    return examples


def stream_examples(
    manifest: Path, options: ReadOptions, on_error: Callable[[BadInputError], None] | None = None
) -> Iterator[Example]:
    """Yield every window, valid or not, without holding them.

    A row that cannot be read is passed to `on_error` and skipped, or else raises.
    """
    entries = read_manifest(manifest)
    for entry in tqdm(entries, "reading", unit="file", leave=False, disable=None):
        try:
            yield from _cut(manifest, entry, options, None)
        except BadInputError as error:
            if on_error is None:
                raise
            on_error(error)


def cap_classes(examples: Sequence[Example], most: int, seed: int) -> list[Example]:
    """Keep at most `most` real windows of a class, from as many groups and recordings as can be."""
    random = np.random.default_rng(seed)
    places: dict[str, dict[str, dict[str, list[int]]]]
    places = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for place in random.permutation(len(examples)).tolist():
        if not (example := examples[place]).generated:
            places[example.label][example.group][example.recording].append(place)
    kept = {
        place
        for groups in places.values()
        for place in _in_turn(_in_turn(group.values()) for group in groups.values())[:most]
    }
    return [one for place, one in enumerate(examples) if one.generated or place in kept]


def spread_windows(recording: Recording, most: int | None) -> Iterator[Window]:
    """Yield at most so many windows, evenly spaced."""
    capture = recording.capture()
    count = min(capture.windows, most or capture.windows)
    return recording.windows(capture, (place * capture.windows // count for place in range(count)))


def _in_turn(queues: Iterable[list[int]]) -> list[int]:
    return [place for turn in zip_longest(*queues) for place in turn if place is not None]


def _cut(manifest: Path, entry: Entry, options: ReadOptions, most: int | None) -> Iterator[Example]:
    row = f"{manifest}, row {entry.row}"
    try:
        for window in spread_windows(open_recording(entry.path, options), most):
            yield Example(window, entry.label, entry.group, f"{row} ({entry.path.name})")
    except BadInputError as error:
        raise BadInputError(f"{row}: {error}") from error
