"""The watched folder. A file is sent once it has stopped changing, and archived once safe.

The folder is polled, because a network share gives no notice of changes.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import structlog

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, open_recording
from coilwatch.files.logs.options import LogOptions
from coilwatch.serving import metrics
from coilwatch.signals.captures import check_name, stable_id
from coilwatch.signals.recording import Recording
from coilwatch_gateway.ingest import Ingest
from coilwatch_gateway.inputs import folder_scan
from coilwatch_gateway.inputs.folder_logs import open_log
from coilwatch_gateway.inputs.folder_scan import DONE, FLAGS, REFUSED, Drop
from coilwatch_gateway.intake import InputName
from coilwatch_gateway.threads import detached
from coilwatch_gateway.validation import Item, check_time

_INCOMPLETE_WAIT_FACTOR = 6
"""How many times longer a recording that looks unfinished must lie still."""
_SCANS_PER_SETTLING = 5
_AT_ONCE = 4
_READINGS_AT_ONCE = 100

log = structlog.get_logger()


@dataclass(frozen=True)
class FolderFlags:
    recordings: ReadOptions
    logs: LogOptions | None = None
    """Without it, every file is a recording."""


@dataclass(frozen=True)
class FolderSettings:
    root: Path
    settle_s: float
    options: ReadOptions
    read_flags: Callable[[Path], FolderFlags]
    """Reads an asset's own flags, which replace `options`."""


class FolderWatcher:
    def __init__(self, settings: FolderSettings, ingest: Ingest) -> None:
        self._settings = settings
        self._ingest = ingest
        self._open_files = asyncio.Semaphore(_AT_ONCE)
        self._errors: dict[Path, str] = {}
        self._pause_s = settings.settle_s / _SCANS_PER_SETTLING
        metrics.INPUTS_DOWN.labels(InputName.FOLDER).set_function(lambda: len(self._errors))

    async def run(self) -> None:
        root = self._settings.root
        log.info("watching", folder=str(root))
        tasks: dict[Path, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                try:
                    assets = await detached(folder_scan.find_assets, root)
                    strays = await detached(folder_scan.find_strays, root)
                    self._note(root, f"{strays[0].name} is in no asset's folder" if strays else "")
                except OSError as error:
                    assets = []
                    self._note(root, str(error))
                tasks = {folder: task for folder, task in tasks.items() if not task.done()}
                for folder in set(assets) - set(tasks):
                    tasks[folder] = group.create_task(self._watch(folder))
                await asyncio.sleep(self._pause_s)

    async def _watch(self, folder: Path) -> None:
        """Take an asset's recordings one by one, until none is left."""
        seen_s: dict[Drop, float] = {}
        incomplete: set[Drop] = set()
        while True:
            try:
                found = await detached(folder_scan.find_drops, folder)
                now_s = time.monotonic()
                seen_s = {drop: seen_s.get(drop, now_s) for drop in found}
                incomplete &= set(found)
                troubles = [await self._consider(d, now_s - seen_s[d], incomplete) for d in found]
                self._note(folder, next(filter(None, troubles), ""))
                if not found:
                    return
            except OSError as error:
                self._note(folder, "" if isinstance(error, FileNotFoundError) else str(error))
                return
            await asyncio.sleep(self._pause_s)

    async def _consider(self, drop: Drop, still_s: float, incomplete: set[Drop]) -> str:
        """Take a recording if its time has come. Return any error that is not its own fault."""
        is_final = still_s >= _INCOMPLETE_WAIT_FACTOR * self._settings.settle_s
        if still_s < self._settings.settle_s or (
            (drop.is_partial or drop in incomplete) and not is_final
        ):
            return ""
        try:
            flags = await detached(self._flags_for, drop.path.parent)
            async with self._open_files:
                if not await self._take(drop, flags, is_final):
                    incomplete.add(drop)
        except (BadInputError, OSError) as error:
            return str(error)
        return ""

    def _flags_for(self, folder: Path) -> FolderFlags:
        own, settings = folder / FLAGS, self._settings
        flags = settings.read_flags(own) if own.exists() else FolderFlags(settings.options)
        # The flags are for all that will ever be dropped, and nobody is there to read a warning.
        return replace(flags, recordings=replace(flags.recordings, overrides_rate=False))

    async def _take(self, drop: Drop, flags: FolderFlags, is_final: bool) -> bool:
        """Send or refuse it, and tell whether it was archived. `is_final` ends all waiting."""
        # Made first, so that a folder in which nothing can be archived sends nothing.
        await detached((drop.path.parent / DONE).mkdir, exist_ok=True)
        try:
            if drop.has_link:
                raise BadInputError(
                    f"{drop.path} is or holds a symbolic link. Copy the file itself."
                )
            drop = await detached(drop.with_digest)
            is_copy = await detached(drop.archive(DONE).exists)
            if not is_copy and not await self._send_if_whole(drop, flags, is_final):
                return False
        except Exception as error:
            # Whatever one file does to a reader, it would do again after a restart.
            if is_final and await detached(drop.is_unchanged):
                is_foreseen = isinstance(error, BadInputError)
                await self._refuse(drop, str(error) if is_foreseen else f"{drop.path}: {error!r}")
            return is_final
        if not await detached(drop.is_unchanged):
            log.warning("a file changed as it was sent, and goes again", path=str(drop.path))
            return False
        log.info("sent", path=str(drop.path), archive=str(await detached(drop.move, DONE)))
        return True

    async def _send_if_whole(self, drop: Drop, flags: FolderFlags, is_final: bool) -> bool:
        check_name("the asset's folder", drop.path.parent.name)
        if flags.logs and (rows := await detached(open_log, drop.path, flags.logs, time.time_ns())):
            if is_whole := await detached(drop.is_unchanged):
                await self._send(rows.new_readings(), _READINGS_AT_ONCE)
                await detached(rows.mark_sent)
            return is_whole
        recording = await detached(open_recording, drop.path, flags.recordings)
        # Half a file looks like a damaged one.
        if is_whole := (is_final or not recording.damaged) and await detached(drop.is_unchanged):
            await self._send(_blocks(drop, recording), 1)
        return is_whole

    async def _send(self, items: Iterator[Item], at_once: int) -> None:
        """Return once all are safe. They are read from the file on a thread, so many at once."""
        unsafe: list[asyncio.Future[None]] = []
        while some := await detached(lambda: list(islice(items, at_once))):
            unsafe = [safe for safe in unsafe if not safe.done()]
            unsafe += filter(None, [await self._submit(item) for item in some])
        await asyncio.gather(*unsafe)

    async def _submit(self, item: Item) -> asyncio.Future[None] | None:
        admission = self._ingest.intake.admit(InputName.FOLDER, [item], time.time_ns())
        if admission.refusal:
            raise BadInputError(admission.refusal)
        # A file can wait where it is, so the spool need not hold what is not yet due.
        admission = replace(admission, hold_s=max(0.0, admission.due_s - time.monotonic()))
        return await self._ingest.submit(InputName.FOLDER, admission, retry=True)

    async def _refuse(self, drop: Drop, reason: str) -> None:
        def move_aside() -> None:
            note = drop.archive(REFUSED).with_suffix(".txt")
            note.parent.mkdir(exist_ok=True)
            note.write_text(f"{reason}\n", "utf-8")
            drop.move(REFUSED)

        # A file's name need not be valid text.
        reason, asset = (
            t.encode(errors="replace").decode() for t in (reason, drop.path.parent.name)
        )
        await detached(move_aside)
        await self._ingest.refuse(InputName.FOLDER, asset, b"", reason)

    def _note(self, folder: Path, trouble: str) -> None:
        if trouble and trouble != self._errors.get(folder):
            log.error("files are left waiting", folder=str(folder), reason=trouble)
        self._errors.pop(folder, None)
        if trouble:
            self._errors[folder] = trouble


def _blocks(drop: Drop, recording: Recording) -> Iterator[Item]:
    asset = drop.path.parent.name
    check_time(drop.written_ns, time.time_ns())
    origin_ns = drop.written_ns - recording.capture(asset).duration_ns
    capture = replace(recording.capture(asset, origin_ns), id=stable_id(drop.id, drop.digest))
    return (block for _, block in recording.blocks(capture))
