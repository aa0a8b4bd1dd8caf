"""The recordings that an instrument has dropped into one asset's folder, and where they go next."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import file_digest
from itertools import count
from pathlib import Path
from stat import S_ISDIR, S_ISLNK

from coilwatch.schema.documents import utc
from coilwatch.signals.captures import stable_id

DONE = "done"
REFUSED = "refused"
FLAGS = "flags.txt"

_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload", "~")
_COMPANIONS = {".dat": ".cfg", ".hdr": ".cfg", ".inf": ".cfg", ".tdms_index": ".tdms"}
"""The file beside which each may lie, under the same name."""


@dataclass(frozen=True)
class Drop:
    """One recording as it lay at one scan. Any change to its files makes another."""

    paths: tuple[Path, ...]
    """The file or folder to open, and then its companions."""
    id: str
    """From the files' names, sizes and times, so it is the same after a restart."""
    written_ns: int
    """When the last of them was modified, which is taken as the recording's end."""
    is_partial: bool
    """It may yet be joined by another file."""
    has_link: bool
    digest: str = field(default="", compare=False)
    """Of the files' contents, once they have been read."""
    has_namesake: bool = field(default=False, compare=False)
    """Other contents were archived under its id, as happens when an instrument's clock stops."""
    is_copy: bool = field(default=False, compare=False)
    """These very contents were sent and archived before."""

    @property
    def path(self) -> Path:
        return self.paths[0]

    def is_unchanged(self) -> bool:
        try:
            return _stat(self.paths) == self
        except FileNotFoundError:
            return False

    def with_digest(self) -> "Drop":
        digest = _digest(self.paths)
        archived = [self.archive(DONE) / path.name for path in self.paths]
        has_namesake = all(map(Path.exists, archived)) and _digest(archived) != digest
        known = replace(self, digest=digest, has_namesake=has_namesake)
        return replace(known, is_copy=known.archive(DONE).exists())

    def archive(self, outcome: str) -> Path:
        """Return a folder of its own, since an instrument may give every file one name."""
        name = stable_id(self.id, self.digest) if self.has_namesake else self.id
        return self.path.parent / outcome / f"{utc(self.written_ns):%Y%m%dT%H%M%SZ}-{name}"

    def move(self, outcome: str) -> Path:
        """Archive the files, over nothing that is there already."""
        first = self.archive(outcome)
        archives = (first.with_name(f"{first.name}-{n}") if n else first for n in count())
        archive = next(s for s in archives if not any((s / p.name).exists() for p in self.paths))
        archive.mkdir(parents=True, exist_ok=True)
        for path in self.paths:
            path.rename(archive / path.name)
        return archive


def find_assets(root: Path) -> list[Path]:
    """Any stray file is among them: to ask what each one is could hang on a share that has gone."""
    return _visible(root, FLAGS, "lost+found")


def find_drops(folder: Path) -> list[Drop]:
    """Return an asset's recordings, oldest first."""
    paths = _visible(folder, DONE, REFUSED, FLAGS)
    by_name = {(path.stem, path.suffix.lower()): path for path in paths}
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        groups[by_name.get((path.stem, _COMPANIONS.get(path.suffix.lower(), "?")), path)] += [path]
    drops = []
    for main, members in groups.items():
        try:
            drops.append(_stat((main, *(path for path in members if path != main))))
        except FileNotFoundError:
            continue  # its writer has just renamed it
    return sorted(drops, key=lambda drop: (drop.written_ns, drop.path))


def _stat(paths: tuple[Path, ...]) -> Drop:
    main = paths[0]
    inner = sorted(main.iterdir()) if S_ISDIR(main.lstat().st_mode) else []
    files = {path: path.lstat() for path in inner or paths}
    facts = [(os.fsencode(p.name), s.st_size, s.st_mtime_ns) for p, s in files.items()]
    suffixes = {path.suffix.lower() for path in paths}
    return Drop(
        paths,
        stable_id(os.fsencode(main.name), *facts),
        max(status.st_mtime_ns for status in files.values()),
        is_partial=main.suffix.lower() in _COMPANIONS
        or (".cfg" in suffixes and ".dat" not in suffixes)
        or any(_is_unfinished(path.name) for path in inner),
        has_link=any(S_ISLNK(status.st_mode) for status in files.values()),
    )


def _digest(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        for inner in filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]):
            with inner.open("rb") as file:
                digests.append(file_digest(file, "sha256").hexdigest())
    return stable_id(*digests)


def _visible(folder: Path, *ignored: str) -> list[Path]:
    names = sorted(name for name in os.listdir(folder) if name not in ignored)  # noqa: PTH208
    return [folder / name for name in names if not _is_unfinished(name)]


def _is_unfinished(name: str) -> bool:
    return name.startswith(".") or name.lower().endswith(_UNFINISHED)
