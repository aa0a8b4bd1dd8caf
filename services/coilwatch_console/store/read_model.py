"""What the console knows, all of it from the topics' records."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from coilwatch.errors import BadInputError, UnavailableError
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
from coilwatch_console.store.database import STORED_TOPICS, Database
from coilwatch_console.store.fleet_row import FleetRow, fleet_row
from coilwatch_console.store.heartbeats import Heartbeats
from coilwatch_console.store.like_units import LikeUnits, compared_indicators
from coilwatch_console.store.snapshots import window_of

_LIVE = (topics.CONDITION, topics.HEARTBEATS)

log = logging.getLogger(__name__)


class ReadModel:
    """Memory holds a fixed amount for each asset. All that grows with time is on disk."""

    def __init__(self, partitions: int, database: Database | None = None) -> None:
        self.partitions = partitions
        self.database = database or Database()
        self.conditions: dict[str, AssetCondition] = {}
        self.rows: dict[str, FleetRow] = {}
        self.indicators: dict[str, dict[str, float]] = {}
        """By asset: the latest of those by which like units are compared."""
        self.like_units = LikeUnits()
        self.heartbeats = Heartbeats(partitions)
        self.loading: set[topics.Topic] = set()
        """Topics that have not yet been read to their end."""
        self.unreadable = 0
        self.disk_error = ""
        """Why the history cannot be written now, if it cannot."""
        self._stores_conditions = True
        self._changed = asyncio.Event()
        for value in self.database.conditions():
            self._set_condition(AssetCondition.from_bytes(value))
        for asset, indicators in self.database.windows.compared_indicators():
            self._add_indicators(asset, indicators)

    def take(self, record: Record, now: datetime) -> None:
        self.take_batch([record], now)

    def take_batch(self, records: Sequence[Record], now: datetime) -> None:
        """Take each partition's next records.

        Conditions and heartbeats are always taken. If others cannot be written, none of those is,
        and this raises UnavailableError: give them again later.
        """
        live = [r for r in records if r.topic in _LIVE and self._read(self._take_live, r, now)]
        self._store_conditions([record for record in live if record.topic == topics.CONDITION])
        if past := [r for r in records if r.topic in STORED_TOPICS and r.topic not in _LIVE]:
            try:
                with self.database.storing(past):
                    for record in past:
                        self._read(self._take_history, record, now)
            except sqlite3.OperationalError as error:
                self.disk_error = str(error)
                raise UnavailableError(f"the history cannot be written: {error}") from error
            self.disk_error = ""
        if records:
            self._changed.set()
            self._changed.clear()

    async def changed(self) -> None:
        """Return once the next batch has been taken."""
        await self._changed.wait()

    def receipt(self, command: Command) -> Receipt | None:
        condition = self.conditions.get(command.asset)
        receipts = condition.receipts if condition else []
        return next((receipt for receipt in receipts if receipt.command.id == command.id), None)

    def _read(
        self, take: Callable[[Record, datetime], None], record: Record, now: datetime
    ) -> bool:
        try:
            take(record, min(utc(record.appended_ns), now))
        except BadInputError as error:
            # Anyone may send a bad command, and alerting has already set it aside.
            if record.topic != topics.COMMANDS:
                self.unreadable += 1
                log.warning("%s at offset %d: %s", record.topic.name, record.offset, error)
            return False
        return True

    def _take_live(self, record: Record, appended: datetime) -> None:
        if record.topic == topics.HEARTBEATS:
            self.heartbeats.add(Heartbeat.from_bytes(record.value), appended)
        elif record.value:
            self._set_condition(AssetCondition.from_bytes(record.value))
        else:
            for by_asset in (self.conditions, self.rows, self.indicators):
                by_asset.pop(_asset_of(record), None)

    def _store_conditions(self, records: Sequence[Record]) -> None:
        if not (records and self._stores_conditions):
            return
        try:
            with self.database.storing(records):
                for asset, value in {_asset_of(one): one.value for one in records}.items():
                    self.database.set_condition(asset, value)
        except sqlite3.OperationalError as error:
            # A later position would skip these. From the old one, the next start catches up.
            self._stores_conditions = False
            log.error("the fleet's state is held only in memory from now on: %s", error)

    def _take_history(self, record: Record, appended: datetime) -> None:
        database = self.database
        match record.topic:
            case topics.SNAPSHOTS if not record.value:
                database.windows.remove_snapshot(_asset_of(record), record.key)
            case _ if not record.value:
                pass
            case topics.SNAPSHOTS:
                snapshot = Snapshot.from_bytes(record.value)
                window_of(snapshot)
                compared = compared_indicators(snapshot.indicators)
                database.windows.add_snapshot(snapshot, record.key, record.value, compared)
                self._add_indicators(snapshot.asset, compared)
            case topics.ALERTS:
                alert = Alert.from_bytes(record.value)
                database.alarms.add_alert(alert, record.partition, record.offset)
            case topics.COMMANDS:
                command = Command.from_bytes(record.value)
                record.check_key(command.asset)
                # An action on an incident is on record as its alert. A relearning may leave none.
                if command.action not in INCIDENT_ACTIONS:
                    database.alarms.add_command(command, command.obeyed or appended)
            case topics.TRENDS:
                database.trends.add(Trend.from_bytes(record.value), record.offset)
            case topics.EVIDENCE:
                database.windows.add_evidence(record.value)

    def _set_condition(self, condition: AssetCondition) -> None:
        self.conditions[condition.asset] = condition
        self.rows[condition.asset] = fleet_row(condition, self.partitions)

    def _add_indicators(self, asset: str, latest: Mapping[str, float]) -> None:
        kinds = {describe(name).kind for name in latest}
        earlier = self.indicators.get(asset, {}).items()
        others = {name: value for name, value in earlier if describe(name).kind not in kinds}
        self.indicators[asset] = {**others, **latest}


def _asset_of(record: Record) -> str:
    return record.key.partition(b"\0")[0].decode(errors="replace")
