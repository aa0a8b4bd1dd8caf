"""Scans all the assets' folders on one thread, since waking a thread costs more than a scan."""

import asyncio
from collections import deque
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from coilwatch_gateway.inputs.folder_scan import Drop, find_assets, find_drops
from coilwatch_gateway.threads import detached

_PATIENCE_S = 1.0
"""After it another thread takes over the rest, so a share that has gone holds up no other."""


@dataclass(frozen=True)
class Scan:
    drops: dict[Path, list[Drop]] = field(default_factory=dict)
    """Of each asset's folder that has any."""
    troubles: dict[Path, str] = field(default_factory=dict)
    """By folder, the root included: why files are left waiting in it."""


class FolderTree:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._results: deque[tuple[Path, list[Drop] | OSError]] = deque()
        self.unanswered: set[Path] = set()
        """Folders that are still being listed. A later scan gives what they hold."""

    async def scan(self, skipped: Container[Path]) -> Scan:
        try:
            folders = await detached(find_assets, self._root)
        except OSError as error:
            return Scan(troubles={self._root: str(error)})
        waiting = deque(f for f in folders if f not in skipped and f not in self.unanswered)
        self.unanswered.update(waiting)
        while waiting:
            with suppress(TimeoutError):
                await asyncio.wait_for(detached(self._list_each, waiting), _PATIENCE_S)
        return self._gather()

    def _list_each(self, waiting: deque[Path]) -> None:
        while True:
            try:
                folder = waiting.popleft()
            except IndexError:
                return
            try:
                self._results.append((folder, find_drops(folder)))
            except OSError as error:
                self._results.append((folder, error))

    def _gather(self) -> Scan:
        scan = Scan()
        while self._results:
            folder, found = self._results.popleft()
            self.unanswered.discard(folder)
            match found:
                case [] | FileNotFoundError():
                    pass
                case NotADirectoryError():
                    scan.troubles.setdefault(self._root, f"{folder.name} is in no asset's folder")
                case OSError():
                    scan.troubles[folder] = str(found)
                case _:
                    scan.drops[folder] = found
        scan.troubles.update(dict.fromkeys(self.unanswered, "the folder has yet to be listed"))
        return scan
