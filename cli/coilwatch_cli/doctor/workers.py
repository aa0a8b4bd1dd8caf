"""Checks windowing and alerting by what they leave in Kafka, and every clock against Kafka's."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from coilwatch.broker.cluster import Cluster
from coilwatch.broker.topic_reader import TopicReader
from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Heartbeat
from coilwatch.schema.documents import utc
from coilwatch.schema.records import BEHIND_AFTER_NS
from coilwatch.signals.readings import Reading
from coilwatch.storage.topic_store import TopicStore
from coilwatch.stream.jobs import Job
from coilwatch_cli.admin.consumer_groups import count_replicas, progress_of
from coilwatch_cli.doctor.results import CheckResult, some
from coilwatch_console.store.heartbeats import Heartbeats

_SKEW_S = 5
_LATE_S = 120
_HEARTBEAT_S = 10
_SAMPLES_READ = 50
_LOSS_FAILS_FOR = timedelta(hours=1)
_LOSS_WARNS_FOR = timedelta(days=7)


def check_worker(cluster: Cluster, partitions: int, job: Job) -> Iterator[CheckResult]:
    service, now = job.service, datetime.now(UTC)
    if not (replicas := count_replicas(cluster, service)):
        advice = f"Start `coilwatch serve {service}` with this --prefix, or read its log."
        yield CheckResult("failed", service, f"no replica is running. {advice}")
        return
    progress = progress_of(cluster, job)
    ages_s = {number: (now - one.time).total_seconds() for number, one in progress.items()}
    behind_s = max((ages_s[n] + one.behind_ns / 1e9 for n, one in progress.items()), default=0)
    if stuck := [n for n in range(partitions) if ages_s.get(n, _LATE_S) >= _LATE_S]:
        places = (f"{n} (at offset {progress[n].processed})" if n in progress else n for n in stuck)
        advice = "Read its log. If one record stops it, see `coilwatch dead-letters skip --help`."
        yield CheckResult("warning", service, f"no progress in partitions {some(places)}. {advice}")
    elif behind_s > BEHIND_AFTER_NS / 1e9:
        advice = f"Add replicas, up to {partitions}, unless it is catching up after an outage."
        yield CheckResult("warning", service, f"it is {behind_s:.0f} s behind its input. {advice}")
    else:
        delayed = sum(one.delayed_assets for one in progress.values())
        backfill = f"; assets behind their own backfill: {delayed}" if delayed else ""
        yield CheckResult("ok", service, f"keeping up, with replicas: {replicas}{backfill}")


def check_losses(cluster: Cluster, partitions: int, job: Job) -> Iterator[CheckResult]:
    """Report what the service has noticed, and what it will notice when it next runs."""
    progress, now, found = progress_of(cluster, job), datetime.now(UTC), []
    with TopicReader(cluster, partitions) as reader:
        held = reader.offsets(job.reads)
    for number, one in sorted(progress.items()):
        offsets = held[number]
        if not offsets.start - job.trailing_markers <= one.processed <= offsets.stop:
            text = f"partition {number} of {job.reads.name} does not hold offset {one.processed}"
            found.append(CheckResult("failed", "losses", f"{text}, where {job.service} stands."))
        for loss in (loss for loss in one.losses if now - loss.time < _LOSS_WARNS_FOR):
            text = f"{loss.time:%Y-%m-%dT%H:%M:%SZ}: {loss.summary}"
            is_new = now - loss.time < _LOSS_FAILS_FOR
            found.append(CheckResult("failed" if is_new else "warning", "losses", text))
    yield from found or [CheckResult("ok", "losses", f"{job.service} has noticed none in a week")]


def check_heartbeats(cluster: Cluster, partitions: int) -> Iterator[CheckResult]:
    """Only a heartbeat that comes while we watch tells Kafka's time, so wait for one."""
    with TopicReader(cluster, partitions) as reader:
        reader.skip_to_end(topics.HEARTBEATS, keep=8 * partitions)
        earlier = list(reader.read_to_end(topics.HEARTBEATS))
        if not (fresh := next(reader.follow(topics.HEARTBEATS, 2 * _HEARTBEAT_S), None)):
            yield CheckResult("failed", "alerting", "it sends no heartbeat. Read its log.")
            return
        kafka_s, ours_s = fresh.appended_ns / 1e9, time.time()
    heartbeats, ahead_s = Heartbeats(partitions), {}
    for record in (*earlier, fresh):
        with suppress(BadInputError):
            heartbeat = Heartbeat.from_bytes(record.value)
            heartbeats.add(heartbeat, utc(record.appended_ns))
            ahead_s[heartbeat.partition] = heartbeat.time.timestamp() - record.appended_ns / 1e9
    pipeline = heartbeats.health(utc(fresh.appended_ns))
    if silent := sorted(pipeline.silent):
        yield CheckResult(
            "failed", "alerting", f"partitions {some(silent)} are not served. Read its log."
        )
    if absent := pipeline.absent_models:
        advice = "Start it, and check the address and the certificates that alerting has for it."
        yield CheckResult("failed", "inference", f"alerting cannot reach {some(absent)}. {advice}")
    else:
        yield CheckResult("ok", "inference", "alerting reaches every model that it was given")
    theirs_s = (seconds for number, seconds in ahead_s.items() if number not in silent)
    yield check_clock("this machine", ours_s - kafka_s)
    yield check_clock("alerting", max(theirs_s, key=abs, default=0))


def check_clock(whose: str, ahead_s: float) -> CheckResult:
    if abs(ahead_s) <= _SKEW_S:
        return CheckResult("ok", "clocks", f"{whose} is within {_SKEW_S} s of Kafka")
    side = "ahead of" if ahead_s > 0 else "behind"
    return CheckResult(
        "warning", "clocks", f"{whose} is {abs(ahead_s):.0f} s {side} Kafka. Use NTP."
    )


def check_senders(store: TopicStore, keeper: str) -> Iterator[CheckResult]:
    """Of an asset's latest records, the one that came soonest says most about its clock.

    `keeper` names what stamped the records, for the messages.
    """
    ahead_s: dict[str, float] = defaultdict(lambda: -float("inf"))
    with store.reader() as reader:
        reader.skip_to_end(topics.SAMPLES, keep=_SAMPLES_READ)
        for record in reader.read_to_end(topics.SAMPLES):
            with suppress(BadInputError):
                item = protobuf.read_sample_record(record.value)
                if not (item if isinstance(item, Reading) else item.capture).backfill:
                    seconds = (item.time_ns - record.appended_ns) / 1e9
                    ahead_s[item.asset] = max(ahead_s[item.asset], seconds)
    wrong = [f"{a} ({s:+.0f} s)" for a, s in ahead_s.items() if not -_LATE_S <= s <= _SKEW_S]
    if wrong:
        advice = "Set the senders' clocks, unless the data is late after an outage."
        yield CheckResult(
            "warning", "clocks", f"times are off {keeper}'s for {some(wrong)}. {advice}"
        )
    elif ahead_s:
        yield CheckResult(
            "ok", "clocks", f"the senders agree with {keeper}, for assets: {len(ahead_s)}"
        )
    else:
        yield CheckResult("skipped", "clocks", "no sender has sent live data yet")
