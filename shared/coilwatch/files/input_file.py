"""A file that is being read: where its bytes are, their encoding, and what was noted about it."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coilwatch.errors import BadInputError

_SAMPLED_BYTES = 4 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
"""Latin-1 takes any bytes, so that the letters of another code page never stop the numbers."""


@dataclass
class Notes:
    """What the readers have to tell about one recording, which may be several files."""

    warnings: list[str] = field(default_factory=list)
    damaged: bool = False
    """Samples are lost or unreadable, as they are in a file that is still being written."""
    guesses: dict[str, str] = field(default_factory=dict)
    """What a reader worked out for itself, such as the delimiter or the time column."""
    left_out: list[str] = field(default_factory=list)


@dataclass(eq=False)
class InputFile:
    """As text it is `name`, so that messages speak of the user's file and not of a copy."""

    name: str
    path: Path
    notes: Notes = field(default_factory=Notes)
    origin: "InputFile | None" = None
    """What this was unpacked from. Holding it keeps the temporary folder."""

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        return cls(str(path), path)

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def start(self) -> bytes:
        """The first bytes, by which a format is known."""
        with self.reading():
            self.path.stat()
        if not self.path.is_file():  # a pipe would hang, and could not be read twice
            raise BadInputError(f"{self} is not a regular file. Save it to one.")
        if not (start := self.read(0, 1024)):
            raise BadInputError(f"{self} is empty")
        return start

    @cached_property
    def encoding(self) -> str:
        sample = self.read(0, _SAMPLED_BYTES)
        if len(sample) == _SAMPLED_BYTES:
            # An even length, next to a line end, splits no letter in any of the encodings.
            sample = sample[: (sample.rfind(b"\n") + 1) & ~1]
        return encoding_of(sample)

    def read(self, offset: int, size: int) -> bytes:
        with self.reading(), self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BadInputError(f"{self} cannot be read: {error.strerror or error}") from error

    def warn(self, text: str) -> None:
        if text not in self.notes.warnings:
            self.notes.warnings.append(text)

    def note_damage(self, text: str) -> None:
        self.warn(text)
        self.notes.damaged = True

    def leave_out(self, columns: Sequence[str], reason: str = "") -> None:
        """Note columns that are no channels. With a reason, the user may not expect it."""
        self.notes.left_out += columns
        if columns and reason:
            self.warn(f"{self}: leaving out {', '.join(columns):.300}: {reason}")

    def beside(self, path: Path) -> "InputFile":
        """Return a file of the same recording: one next to this file, or in this folder."""
        is_inside = path.parent == self.path
        name = str(Path(self.name) / path.name if is_inside else Path(self.name).parent / path.name)
        return InputFile(name, path, self.notes, self)

    def temporary_folder(self) -> "InputFile":
        """Return a folder for a copy, which is removed once nothing reads from it."""
        folder = InputFile(self.name, Path(tempfile.mkdtemp(prefix="coilwatch-")), self.notes, self)
        weakref.finalize(folder, shutil.rmtree, folder.path, ignore_errors=True)
        return folder

    def temporary_file(self, name: str) -> "InputFile":
        folder = self.temporary_folder()
        return InputFile(self.name, folder.path / name, self.notes, folder)


def encoding_of(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Tables of numbers look like noise to it, so its test for natural language is switched off.
    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    # By its own ranking, a few Cyrillic letters in UTF-8 would be taken for cp1252.
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)
