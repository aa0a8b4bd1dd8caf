"""Copies what the topics hold to files: hourly history, and labelled windows to train on."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert, Command
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Record
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.storage.topic_store import TopicStore
from coilwatch_console.escaping import file_stem
from coilwatch_console.export.dataset import Dataset
from coilwatch_console.export.labelling import Labels
from coilwatch_console.export.trend_csv import ISO_TIME, csv_lines
from coilwatch_console.store.database import Database
from coilwatch_console.store.snapshots import sources_of, window_of
from coilwatch_console.store.topic_scan import scan_topics


@dataclass(frozen=True)
class Export:
    store: TopicStore
    folder: Path
    assets: Collection[str]
    """With none, every asset."""

    def write_trends(self) -> list[Path]:
        database = Database()
        trends, windows = database.trends, database.windows

        def take_snapshot(record: Record) -> None:
            window_of(snapshot := Snapshot.from_bytes(record.value))
            windows.add_snapshot(snapshot, record.key, record.value, {})

        self._read(topics.TRENDS, lambda one: trends.add(Trend.from_bytes(one.value), one.offset))
        self._read(topics.SNAPSHOTS, take_snapshot)
        written = []
        for asset in trends.assets():
            path = self.folder / "trends" / f"{file_stem(asset)}.csv"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                sources = sources_of(windows.snapshots(asset))
                file.writelines(csv_lines(asset, trends.hours(asset), sources, ISO_TIME))
            written.append(path)
        return written

    def write_windows(self, margin: timedelta) -> Dataset:
        labels = Labels(margin)

        def take_command(record: Record) -> None:
            command = Command.from_bytes(record.value)
            record.check_key(command.asset)
            labels.add_command(command, command.obeyed or utc(record.appended_ns))

        self._read(topics.ALERTS, lambda one: labels.add(Alert.from_bytes(one.value)))
        self._read(topics.COMMANDS, take_command)
        dataset = Dataset(self.folder, labels)
        self._read(topics.EVIDENCE, lambda r: dataset.add(*protobuf.read_evidence_record(r.value)))
        return dataset

    def _read(self, topic: topics.Topic, take: Callable[[Record], None]) -> None:
        keys = {asset.encode() for asset in self.assets}

        def take_chosen(record: Record) -> None:
            if record.value and (not keys or record.key.partition(b"\0")[0] in keys):
                take(record)

        scan_topics(self.store, [topic], take_chosen)
