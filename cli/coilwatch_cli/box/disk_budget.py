"""Keeps the data folder within `--disk-mb`, and deletes what is past its topic's retention."""

import asyncio
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from coilwatch.schema import topics
from coilwatch.schema.documents import utc
from coilwatch.schema.topics import Topic
from coilwatch.storage.sqlite_log import JOURNAL_BYTES, SqliteLog, StoreError

LEAST_MB = 100
USUAL_MB = 20_000
CONSOLE_FOLDER = "console"
SPOOL_FOLDER = "spool"

_SPOOL_SHARE = 0.05
"""Its file may be twice as large as its records."""
_LEAST_STORE_SHARE = 0.4
TRIMMED_ABOVE, FULL_ABOVE = 0.7, 0.85
"""Of the store's share. The rest is for the samples in hand, and for what they lead to."""
_QUEUES = (topics.SAMPLES, topics.WINDOWS)
_EXPENDABLE = ((topics.DEAD_LETTERS,), (topics.TRENDS, topics.EVIDENCE))
"""The first group goes first. Alerts, commands and state are never deleted for room."""
_AT_ONCE = 32
_LOOK_EVERY_S = 1.0
_EXPIRE_EVERY_S = 600.0
_DELETED_KEYS_KEPT_NS = 14 * 86_400 * 10**9

log = structlog.get_logger()


@dataclass(frozen=True)
class DiskBudget:
    folder: Path
    total_bytes: int

    @classmethod
    def of(cls, folder: Path, disk_mb: int | None) -> "DiskBudget":
        """By default it leaves at least half of a small disk to others."""
        half_mb = shutil.disk_usage(folder).total // 2 // 10**6
        return cls(folder, (disk_mb or max(LEAST_MB, min(USUAL_MB, half_mb))) * 10**6)

    @property
    def spool_bytes(self) -> int:
        return round(_SPOOL_SHARE * self.total_bytes)

    def store_bytes(self) -> int:
        """Return what the spool, the write-ahead log and the console's files leave."""
        others = 2 * self.spool_bytes + JOURNAL_BYTES + size_of(self.folder / CONSOLE_FOLDER)
        return max(self.total_bytes - others, round(_LEAST_STORE_SHARE * self.total_bytes))


def size_of(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


class Retention:
    """It deletes a few records at a time, so that an alarm never waits long for it."""

    def __init__(self, store: SqliteLog, budget: DiskBudget) -> None:
        self._store, self._budget = store, budget
        self._store_bytes = budget.store_bytes()
        self._reported: set[Topic] = set()

    def has_room(self) -> bool:
        """Tell whether more samples may come. The queues alone never stop them: they drain."""
        used = self._store.used_bytes()
        if used <= FULL_ABOVE * self._store_bytes:
            return True
        return not self._is_over(FULL_ABOVE) and not self._store.waiting(topics.SAMPLES)

    async def run(self) -> None:
        expired_s = -_EXPIRE_EVERY_S
        while True:
            # The processors report a store that fails, and the next round tries again.
            with suppress(StoreError):
                if time.monotonic() - expired_s >= _EXPIRE_EVERY_S:
                    await self.expire(time.time_ns())
                    expired_s = time.monotonic()
                await self.make_room()
            await asyncio.sleep(_LOOK_EVERY_S)

    async def expire(self, now_ns: int) -> None:
        self._reported.clear()
        for topic in topics.TOPICS:
            if topic.compacted:
                self._store.forget_deleted_keys(topic, now_ns - _DELETED_KEYS_KEPT_NS)
            elif topic.retention_ms and topic not in _QUEUES:
                before_ns = now_ns - topic.retention_ms * 10**6
                while self._store.delete_oldest(topic, before_ns, _AT_ONCE):
                    await asyncio.sleep(0)

    async def make_room(self) -> None:
        self._store_bytes = self._budget.store_bytes()
        while self._is_over(TRIMMED_ABOVE) and self._delete_some():
            await asyncio.sleep(0)
        while self._store.shrink_to(self._store_bytes, _AT_ONCE):
            await asyncio.sleep(0)

    def _is_over(self, share: float) -> bool:
        excess = self._store.used_bytes() - share * self._store_bytes
        return excess > 0 and excess > sum(map(self._store.held_bytes, _QUEUES))

    def _delete_some(self) -> bool:
        for group in _EXPENDABLE:
            if oldest_ns := {t: ns for t in group if (ns := self._store.appended_ns(t, 0))}:
                topic = min(oldest_ns, key=oldest_ns.__getitem__)
                if topic not in self._reported:
                    self._reported.add(topic)
                    since = f"{utc(oldest_ns[topic]):%Y-%m-%d}"
                    what = "deleting the oldest records to stay within --disk-mb"
                    log.warning(what, topic=topic.name, stored=since)
                return self._store.delete_oldest(topic, 2**63 - 1, _AT_ONCE) > 0
        return False
