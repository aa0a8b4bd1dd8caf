"""A store whose power fails at a chosen statement, perhaps in the middle of a write."""

import shutil
from pathlib import Path
from random import Random

from coilwatch.storage.sqlite_log import FILE_NAME, SqliteLog

_SECTOR_BYTES = 512
_JOURNAL = f"{FILE_NAME}-wal"


class DoomedLog(SqliteLog):
    """At the cut it copies its files to `remains`. What it does afterwards counts for nothing.

    Half of the cuts fall on a commit. That commit is then whole, cut short at any byte, or lacks a
    sector, as when a disk writes out of order. Earlier commits were flushed, and stay whole.
    """

    def __init__(self, folder: Path, remains: Path, random: Random, within: int) -> None:
        super().__init__(folder, create=True)
        # From here on the journal only grows, so its size shows what a commit has added.
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.cut = ""
        """How the power failed, once it has."""
        self._remains, self._random = remains, random
        self._left, self._waits_for_commit = random.randint(1, within), random.random() < 0.5
        self._flushed_bytes: int | None = None
        self._db.set_trace_callback(self._before)

    def settle(self) -> None:
        """Call after each piece of work, since its last statement may be the fatal commit."""
        if self._flushed_bytes is not None and not self.cut:
            self._copy()
            self.cut = self._tear(self._remains / _JOURNAL, self._flushed_bytes)

    def _before(self, statement: str) -> None:
        self.settle()
        if self.cut or statement.startswith("SELECT"):
            return
        self._left -= 1
        if self._left <= 0 and statement == "COMMIT":
            self._flushed_bytes = self.path.with_name(_JOURNAL).stat().st_size
        elif self._left <= 0 and not self._waits_for_commit:
            self._copy()
            self.cut = "between statements"

    def _copy(self) -> None:
        self._remains.mkdir()
        for name in (FILE_NAME, _JOURNAL):
            shutil.copyfile(self.path.with_name(name), self._remains / name)

    def _tear(self, journal: Path, flushed_bytes: int) -> str:
        how = self._random.choice(["after a commit", "commit cut short", "commit with a hole"])
        if (size := journal.stat().st_size) == flushed_bytes or how == "after a commit":
            return "after a commit"
        with journal.open("r+b") as file:
            file.seek(self._random.randrange(flushed_bytes, size))
            if how == "commit cut short":
                file.truncate()
            else:
                file.write(self._random.randbytes(_SECTOR_BYTES))
        return how
