"""The watched folder. A file is sent once it has stopped changing, and archived once safe.

The folder is polled, because a network share gives no notice of changes.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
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
from coilwatch_gateway.inputs.folder_logs import open_log
from coilwatch_gateway.inputs.folder_scan import DONE, FLAGS, REFUSED, Drop
from coilwatch_gateway.inputs.folder_settling import Settling
from coilwatch_gateway.inputs.folder_tree import FolderTree
from coilwatch_gateway.intake import InputName
from coilwatch_gateway.threads import detached
from coilwatch_gateway.validation import Item, check_time

_SCANS_PER_SETTLING = 5
_AT_ONCE = 4
_BLOCKS_AT_ONCE, _READINGS_AT_ONCE = 6, 100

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
        self._settling = Settling(settings.settle_s)
        self._errors: dict[Path, str] = {}
        self._pause_s = settings.settle_s / _SCANS_PER_SETTLING
        metrics.INPUTS_DOWN.labels(InputName.FOLDER).set_function(lambda: len(self._errors))

    async def run(self) -> None:
        tree = FolderTree(self._settings.root)
        log.info("watching", folder=str(self._settings.root))
        tasks: dict[Path, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                tasks = {folder: task for folder, task in tasks.items() if not task.done()}
                scan = await tree.scan(skipped=tasks)
                due = self._settling.due(scan.drops, {*tasks, *tree.unanswered}, time.monotonic())
                for folder, drops in due.items():
                    tasks[folder] = group.create_task(self._take_all(folder, drops))
                for folder in {*self._errors, *scan.troubles} - tasks.keys():
                    self._note(folder, scan.troubles.get(folder, ""))
                await asyncio.sleep(self._pause_s)

    async def _take_all(self, folder: Path, due: Mapping[Drop, bool]) -> None:
        """Take an asset's recordings one by one. Note any error that is not their own fault."""
        trouble = ""
        for drop, is_final in due.items():
            try:
                async with self._open_files:
                    flags = await detached(self._prepare, folder)
                    if not await self._take(drop, flags, is_final):
                        self._settling.note_incomplete(drop)
            except (BadInputError, OSError) as error:
                trouble = trouble or str(error)
        self._note(folder, trouble)

    def _prepare(self, folder: Path) -> FolderFlags:
        own, settings = folder / FLAGS, self._settings
        flags = settings.read_flags(own) if own.exists() else FolderFlags(settings.options)
        # Made first, so that a folder in which nothing can be archived sends nothing.
        (folder / DONE).mkdir(exist_ok=True)
        # The flags are for all that will ever be dropped, and nobody is there to read a warning.
        return replace(flags, recordings=replace(flags.recordings, overrides_rate=False))

    async def _take(self, drop: Drop, flags: FolderFlags, is_final: bool) -> bool:
        """Send or refuse it, and tell whether it was archived. `is_final` ends all waiting."""
        try:
            if drop.has_link:
                raise BadInputError(
                    f"{drop.path} is or holds a symbolic link. Copy the file itself."
                )
            drop = await detached(drop.with_digest)
            if not drop.is_copy and not await self._send_if_whole(drop, flags, is_final):
                return False
        except Exception as error:
            # Whatever one file does to a reader, it would do again after a restart.
            if is_final and await detached(drop.is_unchanged):
                is_foreseen = isinstance(error, BadInputError)
                await self._refuse(drop, str(error) if is_foreseen else f"{drop.path}: {error!r}")
            return is_final
        if not (archive := await detached(lambda: drop.is_unchanged() and drop.move(DONE))):
            log.warning("a file changed as it was sent, and goes again", path=str(drop.path))
            return False
        log.info("sent", path=str(drop.path), archive=str(archive))
        return True

    async def _send_if_whole(self, drop: Drop, flags: FolderFlags, is_final: bool) -> bool:
        check_name("the asset's folder", drop.path.parent.name)
        if flags.logs and (rows := await detached(open_log, drop.path, flags.logs, time.time_ns())):
            if is_whole := await detached(drop.is_unchanged):
                await self._send(rows.new_readings(), _READINGS_AT_ONCE)
                await detached(rows.mark_sent)
            return is_whole
        if recording := await detached(_open_if_whole, drop, flags.recordings, is_final):
            await self._send(_blocks(drop, recording), _BLOCKS_AT_ONCE)
        return recording is not None

    async def _send(self, items: Iterator[Item], at_once: int) -> None:
        """Return once all are safe. They are read from the file on a thread, so many at once."""
        unsafe: list[asyncio.Future[None]] = []
        has_more = True
        while has_more:
            some = await detached(lambda: list(islice(items, at_once)))
            has_more = len(some) == at_once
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


def _open_if_whole(drop: Drop, options: ReadOptions, is_final: bool) -> Recording | None:
    recording = open_recording(drop.path, options)
    # Half a file looks like a damaged one.
    return recording if (is_final or not recording.damaged) and drop.is_unchanged() else None


def _blocks(drop: Drop, recording: Recording) -> Iterator[Item]:
    asset = drop.path.parent.name
    check_time(drop.written_ns, time.time_ns())
    origin_ns = drop.written_ns - recording.capture(asset).duration_ns
    capture = replace(recording.capture(asset, origin_ns), id=stable_id(drop.id, drop.digest))
    return (block for _, block in recording.blocks(capture))
