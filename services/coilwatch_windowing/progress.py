"""Which of an asset's windows have been cut. It is stored, so no window is ever cut twice."""

from pydantic import BaseModel, Field

from coilwatch.errors import BadInputError
from coilwatch.schema.documents import Document
from coilwatch.signals.captures import Capture

REMEMBERED_CAPTURES = 128


class Unfinished(BaseModel):
    fingerprint: str
    next_index: int


class CutProgress(Document):
    finished: list[str] = Field(default_factory=list)
    """Capture keys, oldest first."""
    unfinished: dict[str, Unfinished] = Field(default_factory=dict)
    """By capture key, the least recently heard first."""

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

    def note(self, capture: Capture, next_index: int) -> None:
        self.unfinished.pop(capture.key, None)
        if next_index >= capture.windows:
            self.finished = [*self.finished[1 - REMEMBERED_CAPTURES :], capture.key]
            return
        entry = Unfinished(fingerprint=capture.fingerprint, next_index=next_index)
        self.unfinished[capture.key] = entry
        if len(self.unfinished) > REMEMBERED_CAPTURES:
            del self.unfinished[next(iter(self.unfinished))]
