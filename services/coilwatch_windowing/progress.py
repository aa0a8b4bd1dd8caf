"""Which of an asset's windows have been cut. It is stored, so no window is ever cut twice."""

from collections.abc import Container
from dataclasses import replace
from zlib import crc32

from pydantic import BaseModel, Field

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document
from coilwatch.signals.captures import Block, Capture, stable_id

REMEMBERED_CAPTURES = 128
_REMEMBERED_OPENINGS = 12
_OPENING_SAMPLES = 16


class Unfinished(BaseModel):
    fingerprint: str
    next_index: int


class Opening(BaseModel):
    """The first samples that came under one capture id and origin.

    A sender with a stopped clock and a fixed id sends every capture under the same key, and only
    the samples tell a new capture from a repeat.
    """

    original: int
    """The checksum of the first capture's first block."""
    current: int
    """The same for the latest capture."""
    since: int = 0
    """The offset at which the latest began, if it is not the first."""
    checksums: dict[str, int] = Field(default_factory=dict)
    """Of the latest capture's first block of each kind."""


class CutProgress(Document):
    finished: list[str] = Field(default_factory=list)
    """Capture keys, oldest first."""
    unfinished: dict[str, Unfinished] = Field(default_factory=dict)
    """By capture key, the least recently heard first."""
    openings: dict[str, Opening] = Field(default_factory=dict)
    """By the capture key as it was sent, the least recently heard first."""

    def knows(self, capture: Capture) -> bool:
        return capture.key in self.unfinished or capture.key in self.finished

    def next_index(self, capture: Capture) -> int:
        if (entry := self.unfinished.get(capture.key)) is None:
            return capture.windows if capture.key in self.finished else 0
        if entry.fingerprint != capture.fingerprint:
            raise BadInputError(
                f"the block describes capture {capture.id!r} otherwise than earlier blocks did"
            )
        return entry.next_index

    def note(self, capture: Capture, next_index: int, buffered: Container[str]) -> None:
        """Record a capture's progress. One that has blocks in a buffer is never forgotten."""
        self.unfinished.pop(capture.key, None)
        if next_index >= capture.windows:
            self.finished = [*self.finished[1 - REMEMBERED_CAPTURES :], capture.key]
            return
        abandoned = [key for key in self.unfinished if key not in buffered]
        for key in abandoned[: 1 - REMEMBERED_CAPTURES]:
            del self.unfinished[key]
        entry = Unfinished(fingerprint=capture.fingerprint, next_index=next_index)
        self.unfinished[capture.key] = entry

    def note_opening(self, block: Block, offset: int) -> bool:
        """Tell whether the block was the first of a source, and changed what is stored."""
        if block.first_sample or block.samples.shape[1] < _OPENING_SAMPLES:
            return False
        key, checksum = block.capture.key, crc32(block.samples[:, :_OPENING_SAMPLES].tobytes())
        opening = self.openings.pop(key, None) or Opening(original=checksum, current=checksum)
        self.openings[key] = opening
        if len(self.openings) > _REMEMBERED_OPENINGS:
            del self.openings[next(iter(self.openings))]
        known = opening.checksums.get(block.kind)
        if known not in (None, checksum):
            opening.current, opening.since, opening.checksums = checksum, offset, {}
        opening.checksums[block.kind] = checksum
        return known != checksum

    def is_superseded(self, capture: Capture, offset: int) -> bool:
        """Tell whether a block that is read again is of an earlier capture under its key."""
        return capture.key in self.openings and offset < self.openings[capture.key].since

    def identified(self, block: Block) -> Block:
        """Give a capture that reuses a key an id of its own."""
        opening = self.openings.get(block.capture.key)
        if not opening or opening.current == opening.original:
            return block
        capture = replace(block.capture, id=stable_id(block.capture.id, opening.current))
        return replace(block, capture=capture)
