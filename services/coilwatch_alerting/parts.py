"""An asset's stored parts: large objects, such as a baseline, each under a state key of its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, SupportsBytes, TypeVar


class Part(Protocol):
    @property
    def revision(self) -> object:
        """Differs whenever the part must be stored again. It is compared once a batch."""

    def to_bytes(self) -> bytes: ...


P = TypeVar("P", bound=Part)
PartKey = tuple[str, str]
"""A kind's name, and an id within the kind."""


@dataclass(frozen=True)
class PartKind(Generic[P]):
    """A handler declares one as a constant, and finds its parts in `asset.parts.of(kind)`."""

    name: str
    """Goes into the state keys, so it never changes."""
    read: Callable[[bytes], P]
    """Reads and migrates a stored value. If it raises, the part is set aside and reported."""


@dataclass(slots=True)
class Parts:
    """Parts are decoded on first use, so a kind that no handler asks for is kept as it is."""

    unreadable: list[tuple[PartKey, bytes, str]] = field(default_factory=list)
    """The key, value and error of each part that could not be read, until it is reported."""
    _encoded: dict[str, dict[str, SupportsBytes]] = field(default_factory=dict)
    _decoded: dict[str, dict[str, Any]] = field(default_factory=dict)
    _stored: dict[PartKey, tuple[Part, object] | None] = field(default_factory=dict)
    """For each stored key that is not in `_encoded`: the part and revision that were stored."""

    def load(self, key: PartKey, value: SupportsBytes) -> None:
        self._encoded.setdefault(key[0], {})[key[1]] = value

    def of(self, kind: PartKind[P]) -> dict[str, P]:
        """Return the parts of a kind by id. What is added, revised or deleted there is stored."""
        if (parts := self._decoded.get(kind.name)) is None:
            parts = self._decoded[kind.name] = {}
            for id_, encoded in self._encoded.pop(kind.name, {}).items():
                key, value = (kind.name, id_), bytes(encoded)
                try:
                    parts[id_] = kind.read(value)
                    self._stored[key] = parts[id_], parts[id_].revision
                except Exception as error:
                    self.unreadable.append((key, value, str(error)))
                    self._stored[key] = None
        return parts

    def clear(self, keep: tuple[PartKind[Any], ...] = ()) -> None:
        """Delete every part, but for those of the kinds to keep."""
        for name in {*self._encoded, *self._decoded} - {kind.name for kind in keep}:
            self._decoded.get(name, {}).clear()
            self._stored |= {(name, id_): None for id_ in self._encoded.pop(name, ())}

    def take_changes(self) -> Iterator[tuple[PartKey, bytes]]:
        """Yield each part that changed since the last call. A deleted one has an empty value."""
        stored, self._stored = self._stored, {}
        for name, parts in self._decoded.items():
            for id_, part in parts.items():
                key = name, id_
                self._stored[key] = part, part.revision
                if not _is_same(stored.pop(key, None), part):
                    yield key, part.to_bytes()
        yield from ((key, b"") for key in stored)


def _is_same(stored: tuple[Part, object] | None, part: Part) -> bool:
    return stored is not None and stored[0] is part and stored[1] == part.revision
