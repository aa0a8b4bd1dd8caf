"""Checks windowing and alerting by what they leave in Kafka, and every clock against Kafka's."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from coilwatch.broker.cluster import Cluster
from coilwatch.broker.topic_reader import open_reader
from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Heartbeat
from coilwatch.signals.captures import Block
from coilwatch_cli.admin.consumer_groups import count_replicas, taken_to
from coilwatch_cli.doctor.findings import CheckResult, some

_SKEW_S = 5
_BEHIND_S = 120
_HEARTBEAT_S = 10
_SAMPLES_READ = 50


def check_worker(
    cluster: Cluster, partitions: int, service: str, reads: topics.Topic
) -> Iterator[CheckResult]:
    if not (replicas := count_replicas(cluster, service)):
        advice = f"Start `coilwatch serve {service}` with this --prefix, or read its log."
        yield CheckResult("failed", service, f"no replica is running. {advice}")
        return
    with open_reader(cluster, reads, partitions) as reader:
        waits_s = reader.waits_s(taken_to(cluster, service, reads))
    if (wait_s := max(waits_s, default=0)) > _BEHIND_S:
        advice = f"Add replicas, up to {partitions}, unless it is catching up after an outage."
        yield CheckResult("warning", service, f"it is {wait_s:.0f} s behind its input. {advice}")
    else:
        yield CheckResult("ok", service, f"keeping up, with replicas: {replicas}")


def check_heartbeats(cluster: Cluster, partitions: int) -> Iterator[CheckResult]:
    """Only a heartbeat that comes while we watch tells Kafka's time, so wait for one."""
    latest: dict[int, tuple[float, Heartbeat]] = {}
    with open_reader(cluster, topics.HEARTBEATS, partitions) as reader:
        held = list(reader.held(8 * partitions))
        if not (fresh := next(reader.coming(2 * _HEARTBEAT_S), None)):
            yield CheckResult("failed", "alerting", "it sends no heartbeat. Read its log.")
            return
        kafka_s, ours_s = fresh.appended_ns / 1e9, time.time()
        for record in (*held, fresh):
            heartbeat = Heartbeat.from_bytes(record.value)
            latest[heartbeat.partition] = record.appended_ns / 1e9, heartbeat
    alive = {n: each for n, each in latest.items() if kafka_s - each[0] < 3.5 * _HEARTBEAT_S}
    if silent := [number for number in range(partitions) if number not in alive]:
        yield CheckResult(
            "failed", "alerting", f"partitions {some(silent)} are not served. Read its log."
        )
    if absent := sorted({model for _, beat in alive.values() for model in beat.absent_models}):
        advice = "Start it, and check the address and the certificates that alerting has for it."
        yield CheckResult("failed", "inference", f"alerting cannot reach {some(absent)}. {advice}")
    else:
        yield CheckResult("ok", "inference", "alerting reaches every model that it was given")
    theirs_s = max((beat.time.timestamp() - at_s for at_s, beat in alive.values()), key=abs)
    yield clock_finding("this machine", ours_s - kafka_s)
    yield clock_finding("alerting", theirs_s)


def clock_finding(whose: str, ahead_s: float) -> CheckResult:
    if abs(ahead_s) <= _SKEW_S:
        return CheckResult("ok", "clocks", f"{whose} is within {_SKEW_S} s of Kafka")
    side = "ahead of" if ahead_s > 0 else "behind"
    return CheckResult(
        "warning", "clocks", f"{whose} is {abs(ahead_s):.0f} s {side} Kafka. Use NTP."
    )


def check_senders(cluster: Cluster, partitions: int) -> Iterator[CheckResult]:
    """Of an asset's latest records, the one that came soonest says most about its clock."""
    ahead_s: dict[str, float] = defaultdict(lambda: -float("inf"))
    with open_reader(cluster, topics.SAMPLES, partitions) as reader:
        for record in reader.held(_SAMPLES_READ):
            with suppress(BadInputError):
                item = protobuf.read_sample_record(record.value)
                if not (item.capture if isinstance(item, Block) else item).backfill:
                    seconds = (item.time_ns - record.appended_ns) / 1e9
                    ahead_s[item.asset] = max(ahead_s[item.asset], seconds)
    wrong = [f"{a} ({s:+.0f} s)" for a, s in ahead_s.items() if not -_BEHIND_S <= s <= _SKEW_S]
    if wrong:
        advice = "Set the senders' clocks, unless the data is late after an outage."
        yield CheckResult("warning", "clocks", f"times are off Kafka's for {some(wrong)}. {advice}")
    elif ahead_s:
        yield CheckResult(
            "ok", "clocks", f"the senders agree with Kafka, for assets: {len(ahead_s)}"
        )
    else:
        yield CheckResult("skipped", "clocks", "no sender has sent live data yet")
