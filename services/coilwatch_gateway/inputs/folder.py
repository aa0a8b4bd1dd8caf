"""The watched folder. A recording is sent once it has stopped changing, and archived once safe.

The folder is polled, because a network share gives no notice of changes.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from coilwatch.errors import BadInputError
from coilwatch.files import ReadOptions, open_recording
from coilwatch.serving import metrics
from coilwatch.signals.captures import check_name, stable_id
from coilwatch.signals.recording import Recording
from coilwatch_gateway.ingest import Ingest
from coilwatch_gateway.inputs import folder_scan
from coilwatch_gateway.inputs.folder_scan import DONE, FLAGS, REFUSED, Drop
from coilwatch_gateway.intake import InputName
from coilwatch_gateway.threads import detached
from coilwatch_gateway.validation import Item, check_time

_INCOMPLETE_WAIT_FACTOR = 6
"""How many times longer a recording that looks unfinished must lie still."""
_SCANS_PER_SETTLING = 5
_AT_ONCE = 4

log = structlog.get_logger()


@dataclass(frozen=True)
class FolderSettings:
    root: Path
    settle_s: float
    options: ReadOptions
    read_flags: Callable[[Path], ReadOptions]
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
            options = await detached(self._options_for, drop.path.parent)
            async with self._open_files:
                if not await self._take(drop, options, is_final):
                    incomplete.add(drop)
        except (BadInputError, OSError) as error:
            return str(error)
        return ""

    def _options_for(self, folder: Path) -> ReadOptions:
        flags = folder / FLAGS
        options = self._settings.read_flags(flags) if flags.exists() else self._settings.options
        # The flags are for all that will ever be dropped, and nobody is there to read a warning.
        return replace(options, overrides_rate=False)

    async def _take(self, drop: Drop, options: ReadOptions, is_final: bool) -> bool:
        """Send or refuse it, and tell whether it was archived. `is_final` ends all waiting."""
        # Made first, so that a folder in which nothing can be archived sends nothing.
        await detached((drop.path.parent / DONE).mkdir, exist_ok=True)
        try:
            if drop.has_link:
                raise BadInputError(
                    f"{drop.path} is or holds a symbolic link. Copy the file itself."
                )
            drop = await detached(drop.with_digest)
            if not await detached(drop.archive(DONE).exists):
                recording = await detached(open_recording, drop.path, options)
                # Half a file looks like a damaged one.
                if (recording.damaged and not is_final) or not await detached(drop.is_unchanged):
                    return False
                await self._send(drop, recording)
        except Exception as error:
            # Whatever one file does to a reader, it would do again after a restart.
            if is_final and await detached(drop.is_unchanged):
                is_foreseen = isinstance(error, BadInputError)
                await self._refuse(drop, str(error) if is_foreseen else f"{drop.path}: {error!r}")
            return is_final
        if not await detached(drop.is_unchanged):
            log.warning("a recording changed as it was sent, and goes again", path=str(drop.path))
            return False
        log.info("sent", path=str(drop.path), archive=str(await detached(drop.move, DONE)))
        return True

    async def _send(self, drop: Drop, recording: Recording) -> None:
        asset = drop.path.parent.name
        check_name("the asset's folder", asset)
        check_time(drop.written_ns, time.time_ns())
        origin_ns = drop.written_ns - recording.capture(asset).duration_ns
        capture = replace(recording.capture(asset, origin_ns), id=stable_id(drop.id, drop.digest))
        blocks = recording.blocks(capture)
        safe = None
        while timed := await detached(next, blocks, None):
            safe = await self._submit(timed[1]) or safe
        if safe:
            await safe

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
