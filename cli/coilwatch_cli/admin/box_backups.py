"""Reads a backup's contents from a box's data folder, and writes them to a new one."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.schema.records import Output
from coilwatch.schema.topics import ALERTING_STATE, COMMANDS
from coilwatch.storage import folder_lock
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch.storage.sqlite_topics import SqliteReader
from coilwatch_cli.admin.backup_contents import contents
from coilwatch_cli.admin.backup_file import BACKED_UP


def read_contents(folder: Path) -> Iterator[Output]:
    log = SqliteLog(folder)
    with SqliteReader(log) as reader:
        with log.frozen():
            state, applied_to = list(reader.read_to_end(ALERTING_STATE)), log.position(COMMANDS)
        yield from contents(
            lambda topic, _: state if topic == ALERTING_STATE else reader.read_to_end(topic),
            dict.fromkeys(BACKED_UP, 1),
            {0: applied_to.processed},
        )


def write_contents(folder: Path, saved: Iterable[Output]) -> None:
    """It is one commit, so a restore that is interrupted leaves the store empty."""
    with folder_lock.held(folder), closing(SqliteLog(folder, create=True)) as log:
        # With no state, a command can only be waiting, and may go on waiting.
        if any(log.offsets(topic) for topic in BACKED_UP if topic != COMMANDS):
            raise BadInputError(
                f"{folder} is not empty, and a restore would mix two histories. Give --data a new "
                "folder."
            )
        with log.filling():
            log.commit(saved, time.time_ns())
