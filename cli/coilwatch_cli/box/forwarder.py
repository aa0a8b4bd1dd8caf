"""The gateway's `Forwarder` on a box: it commits records to the store, at the processors' pace.

The store's queue stays short. A backlog lies in the gateway's spool, where live data passes history
and no asset takes all the room.
"""

import asyncio
import time
from collections.abc import Callable, Sequence

import structlog

from coilwatch.schema.records import Output
from coilwatch.schema.topics import SAMPLES
from coilwatch.serving import metrics
from coilwatch.storage.sqlite_log import SqliteLog, StoreError
from coilwatch.storage.sqlite_topics import SHORT_QUEUE

_RETRY_S = 1.0
_LOOK_EVERY_S = 0.01
_EMPTY_AFTER_S = 2.0
"""With no batch for so long, nothing that is due lies in the spool."""
_FULL = "the store is full. Raise --disk-mb."

log = structlog.get_logger()


class StoreForwarder:
    batch_bytes = 2**22

    def __init__(self, store: SqliteLog, has_room: Callable[[], bool]) -> None:
        self._store, self._has_room = store, has_room
        self.connected = True
        self.on_stored: Callable[[], None] = lambda: None
        self.trouble = ""
        """Why the store refused the latest batch, or empty."""
        self._waited_s = self._offered_s = 0.0
        metrics.KAFKA_UP.set(1)

    @property
    def behind_ns(self) -> int:
        """Return how long live data waits before it is in the store."""
        is_recent = time.monotonic() - self._offered_s < _EMPTY_AFTER_S
        return round(self._waited_s * 1e9) if is_recent else 0

    async def connect(self) -> None:
        if not self.connected:
            await asyncio.sleep(_RETRY_S)
            self.connected = True

    async def send(self, outputs: Sequence[Output], waited_s: float) -> bool:
        self._waited_s, self._offered_s = waited_s, time.monotonic()
        try:
            while self._store.waiting(SAMPLES) > SHORT_QUEUE:
                await asyncio.sleep(_LOOK_EVERY_S)
                self._offered_s = time.monotonic()
            if not self._has_room():
                raise StoreError(_FULL)
            self._store.commit(outputs, time.time_ns())
        except StoreError as error:
            self.connected = False
            self._note(str(error))
            return False
        self._note("")
        self.on_stored()
        return True

    def _note(self, trouble: str) -> None:
        if trouble == self.trouble:
            return
        self.trouble = trouble
        metrics.KAFKA_UP.set(not trouble)
        if trouble:
            log.error("the store takes no samples, so they go to the spool", reason=trouble)
        else:
            log.info("the store takes samples again")
