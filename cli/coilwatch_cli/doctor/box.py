"""Checks `coilwatch run` by what it leaves in its data folder."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Heartbeat
from coilwatch.schema.records import BEHIND_AFTER_NS
from coilwatch.storage.folder_lock import is_running
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch.storage.sqlite_topics import SqliteTopics
from coilwatch.stream.jobs import JOBS
from coilwatch_cli.box.disk_budget import FULL_ABOVE, TRIMMED_ABOVE, DiskBudget, size_of
from coilwatch_cli.doctor.results import CheckResult, attempted
from coilwatch_cli.doctor.sensors import check_sensors
from coilwatch_cli.doctor.storage import check_letters
from coilwatch_cli.doctor.workers import check_senders
from coilwatch_console.store.heartbeats import SILENT_AFTER

_LEAST_FREE_BYTES = 10**7
_NEARLY = 0.9
_STARTS_WITHIN_S = 10


def check_box(store: SqliteTopics) -> Iterator[CheckResult]:
    try:
        log = SqliteLog(store.folder)
    except (BadInputError, UnavailableError) as error:
        yield CheckResult("failed", "store", str(error))
        return
    with closing(log):
        yield from attempted("disk", _check_disk(log))
        if is_running(store.folder):
            yield from attempted("box", _check_heartbeat(store))
            yield from attempted("sensors", check_sensors(store))
        else:
            advice = f"Start `coilwatch run --data {store.folder}`, or read its log."
            yield CheckResult("failed", "box", f"it is not running. {advice}")
        yield from attempted("box", _check_queues(log))
    yield from attempted("clocks", check_senders(store, "the box"))
    yield from attempted("letters", check_letters(store))


def _check_disk(log: SqliteLog) -> Iterator[CheckResult]:
    folder = log.path.parent
    budget = DiskBudget.of(folder, log.bound_bytes() // 10**6)
    held, free = size_of(folder), shutil.disk_usage(folder).free
    share = log.used_bytes() / budget.store_bytes()
    sizes = f"{held / 1e6:,.0f} MB of --disk-mb {budget.total_bytes / 1e6:.0f} are in use"
    if free < _LEAST_FREE_BYTES:
        yield CheckResult("failed", "disk", f"the disk of {folder} is full. Make room on it.")
    elif share > FULL_ABOVE:
        yield CheckResult("failed", "disk", f"{sizes}, and samples are held back. Raise it.")
    elif share > _NEARLY * TRIMMED_ABOVE:
        advice = "Raise it, or the oldest trends and evidence are deleted before their time."
        yield CheckResult("warning", "disk", f"{sizes}. {advice}")
    elif held + free < budget.total_bytes:
        advice = f"the disk has only {free / 1e6:,.0f} MB more. Make room, or lower it."
        yield CheckResult("warning", "disk", f"{sizes}, but {advice}")
    else:
        yield CheckResult("ok", "disk", sizes)


def _check_heartbeat(store: SqliteTopics) -> Iterator[CheckResult]:
    with store.reader() as reader:
        reader.skip_to_end(topics.HEARTBEATS, keep=1)
        records = reader.follow(topics.HEARTBEATS, _STARTS_WITHIN_S)
        since_ns = (time.time() - SILENT_AFTER.total_seconds()) * 1e9
        fresh = next((record for record in records if record.appended_ns >= since_ns), None)
    if not fresh:
        yield CheckResult("failed", "box", "it is running, but sends no heartbeat. Read its log.")
        return
    heartbeat = Heartbeat.from_bytes(fresh.value)
    if (behind_s := heartbeat.behind_s + heartbeat.windowing_behind_s) > BEHIND_AFTER_NS / 1e9:
        advice = "Unless it is catching up, send fewer bursts, or move to Kafka."
        yield CheckResult("warning", "box", f"it is up to {behind_s:.0f} s behind. {advice}")
    else:
        yield CheckResult("ok", "box", "running and keeping up")


def _check_queues(log: SqliteLog) -> Iterator[CheckResult]:
    for service, job in JOBS.items():
        offset = log.position(job.reads).processed
        waited_ns = time.time_ns() - (log.appended_ns(job.reads, offset) or time.time_ns())
        if waited_ns > BEHIND_AFTER_NS:
            advice = "If one record stops it, see `coilwatch dead-letters skip --help`."
            text = f"offset {offset} has waited for {waited_ns / 1e9:.0f} s. {advice}"
            yield CheckResult("warning", service, text)
