"""What the console knows, all of it from the topics' records."""

import logging
from datetime import datetime

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import describe
from coilwatch.schema import topics
from coilwatch.schema.alarms import (
    INCIDENT_ACTIONS,
    Alert,
    AssetCondition,
    Command,
    Heartbeat,
    Receipt,
)
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Record
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch_console.store.database import Database
from coilwatch_console.store.heartbeats import Heartbeats
from coilwatch_console.store.snapshots import window_of

log = logging.getLogger(__name__)


class ReadModel:
    """Memory holds a fixed amount for each asset. All that grows with time is on disk."""

    def __init__(self, partitions: int) -> None:
        self.conditions: dict[str, AssetCondition] = {}
        self.indicators: dict[str, dict[str, float]] = {}
        """By asset: the latest of each kind of source."""
        self.heartbeats = Heartbeats(partitions)
        self.database = Database()
        self.loading: set[topics.Topic] = set()
        """Topics that have not yet been read to their end."""
        self.unreadable = 0

    def take(self, record: Record, now: datetime) -> None:
        try:
            self._take(record, now)
        except BadInputError as error:
            # Anyone may send a bad command, and alerting has already set it aside.
            if record.topic != topics.COMMANDS:
                self.unreadable += 1
                log.warning("%s at offset %d: %s", record.topic.name, record.offset, error)

    def receipt(self, command: Command) -> Receipt | None:
        condition = self.conditions.get(command.asset)
        receipts = condition.receipts if condition else []
        return next((receipt for receipt in receipts if receipt.command.id == command.id), None)

    def _take(self, record: Record, now: datetime) -> None:
        appended = min(utc(record.appended_ns), now)
        match record.topic:
            case topics.CONDITION if not record.value:
                asset = record.key.decode(errors="replace")
                self.conditions.pop(asset, None)
                self.indicators.pop(asset, None)
            case topics.SNAPSHOTS if not record.value:
                self.database.remove_snapshot(record.key)
            case _ if not record.value:
                pass
            case topics.CONDITION:
                condition = AssetCondition.from_bytes(record.value)
                self.conditions[condition.asset] = condition
            case topics.HEARTBEATS:
                self.heartbeats.add(Heartbeat.from_bytes(record.value), appended)
            case topics.SNAPSHOTS:
                self._take_snapshot(record)
            case topics.ALERTS:
                self.database.add_alert(Alert.from_bytes(record.value))
            case topics.COMMANDS:
                command = Command.from_bytes(record.value)
                record.check_key(command.asset)
                # An action on an incident is on record as its alert. A relearning may leave none.
                if command.action not in INCIDENT_ACTIONS:
                    self.database.add_command(command, command.obeyed or appended)
            case topics.TRENDS:
                self.database.add_trend(Trend.from_bytes(record.value))
            case topics.EVIDENCE:
                self.database.add_evidence(record.value)

    def _take_snapshot(self, record: Record) -> None:
        snapshot = Snapshot.from_bytes(record.value)
        kinds = {source.kind for source in window_of(snapshot).capture.sources}
        earlier = self.indicators.get(snapshot.asset, {})
        others = {name: v for name, v in earlier.items() if describe(name).kind not in kinds}
        self.indicators[snapshot.asset] = others | snapshot.indicators
        self.database.add_snapshot(snapshot, record.key, record.value)
