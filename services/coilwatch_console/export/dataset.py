"""Writes labelled windows to a folder, with the manifests that `train` and `evaluate` take."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from coilwatch.files import Entry, write_manifest
from coilwatch.files.formats.exported_windows import SUFFIX, append_window, layout_of
from coilwatch.signals.windows import Window
from coilwatch_console.escaping import file_stem
from coilwatch_console.export.labelling import Labels, Omission


@dataclass
class ManifestWriter:
    """The windows that one model can take: those with the same kinds and channel counts."""

    sensors: str
    entries: list[Entry] = field(default_factory=list)
    windows: Counter[str] = field(default_factory=Counter)
    """By label."""


class Dataset:
    """Each window goes straight to its file: one for each asset, label and layout of sensors."""

    def __init__(self, folder: Path, labels: Labels) -> None:
        self._folder = folder
        self._labels = labels
        self._manifests: dict[str, ManifestWriter] = {}
        self._seen: set[str] = set()
        self.omitted: Counter[Omission] = Counter()

    def add(self, window: Window, incident: str) -> None:
        if window.id in self._seen or not window.signals:
            return
        self._seen.add(window.id)
        label = self._labels.label(window, incident)
        if isinstance(label, Omission):
            self.omitted[label] += 1
            return
        sources = sorted(window.capture.sources, key=lambda source: source.kind)
        sensors = ", ".join(f"{len(source.channels)} {source.kind}" for source in sources)
        manifest = self._manifests.setdefault(sensors, ManifestWriter(sensors))
        name = f"{file_stem(label)}-{layout_of(window.capture)[:8]}{SUFFIX}"
        path = self._folder / "windows" / file_stem(window.asset) / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # The group is the asset, so that no unit is both trained and tested on.
            manifest.entries.append(Entry(path, label, window.asset.strip() or path.parent.name))
        append_window(path, window)
        manifest.windows[label] += 1

    def finish(self) -> dict[Path, ManifestWriter]:
        """Write the manifests. The one with the most classes, then windows, is manifest.csv."""
        ranked = sorted(
            self._manifests.values(),
            key=lambda one: (-len(one.windows), -one.windows.total(), one.sensors),
        )
        written = {}
        for number, manifest in enumerate(ranked, 1):
            path = self._folder / ("manifest.csv" if number == 1 else f"manifest-{number}.csv")
            write_manifest(sorted(manifest.entries, key=lambda entry: entry.path), path)
            written[path] = manifest
        return written
