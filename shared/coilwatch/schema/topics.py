"""Every Kafka topic, declared once. All are keyed by asset and have the same partition count."""

from dataclasses import dataclass

DEFAULT_PARTITIONS = 6
MAX_RECORD_BYTES = 4 * 2**20
WAY_TO_REPARTITION = (
    "An asset's state lies in its partition, so the count cannot change in place. Run `coilwatch "
    "backup`, then `coilwatch topics --partitions N` and `coilwatch restore` with a new --prefix."
)

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
_13_MONTHS_MS = 400 * _DAY_MS


@dataclass(frozen=True)
class Topic:
    name: str
    """Without the prefix, which is `coilwatch.` unless a site sets another."""
    holds: str
    retention_ms: int | None = None
    compacted: bool = False

    @property
    def config(self) -> dict[str, str]:
        policies = ["compact"] * self.compacted + ["delete"] * (self.retention_ms is not None)
        return {
            "cleanup.policy": ",".join(policies),
            "retention.ms": str(self.retention_ms or -1),
            # Only a closed segment is compacted or deleted, and a new owner reads all the state.
            "segment.ms": str(_HOUR_MS if self.compacted else min(self.retention_ms or 0, _DAY_MS)),
            # Confluent Cloud allows no less than 50 MiB.
            "segment.bytes": str((50 if self.compacted else 256) * 2**20),
            # Buffers expire by this clock, which no sender can set.
            "message.timestamp.type": "LogAppendTime",
            # A producer's codec that our clients lack could otherwise stop a partition.
            "compression.type": "uncompressed",
            "max.message.bytes": str(MAX_RECORD_BYTES),
        }


SAMPLES = Topic("samples", "raw blocks and readings", _DAY_MS)
WINDOWS = Topic("windows", "2048-point windows", 3 * _DAY_MS)
ALERTS = Topic("alerts", "each change to an alarm", _13_MONTHS_MS)
CONDITION = Topic("condition", "each asset's latest state", compacted=True)
COMMANDS = Topic("commands", "operators' actions", _13_MONTHS_MS)
HEARTBEATS = Topic("heartbeats", "proof that alerting works", _HOUR_MS)
TRENDS = Topic("trends", "hourly indicators", _13_MONTHS_MS)
EVIDENCE = Topic("evidence", "the windows behind alarms, and healthy ones", _13_MONTHS_MS)
SNAPSHOTS = Topic("snapshots", "each asset's latest window", compacted=True)
DEAD_LETTERS = Topic("dead-letters", "records that were set aside, with reasons", 14 * _DAY_MS)
WINDOWING_STATE = Topic("windowing-state", "the windows already cut", compacted=True)
ALERTING_STATE = Topic("alerting-state", "votes and alarms", compacted=True)

TOPICS = (
    SAMPLES,
    WINDOWS,
    ALERTS,
    CONDITION,
    COMMANDS,
    HEARTBEATS,
    TRENDS,
    EVIDENCE,
    SNAPSHOTS,
    DEAD_LETTERS,
    WINDOWING_STATE,
    ALERTING_STATE,
)
