"""Copies what the topics hold to files: hourly history, and labelled windows to train on."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from coilwatch.broker.cluster import Cluster
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert
from coilwatch.schema.records import Record
from coilwatch.schema.trends import Trend
from coilwatch_console.escaping import file_stem
from coilwatch_console.export.dataset import Dataset
from coilwatch_console.export.labelling import Labels
from coilwatch_console.pages.trends import csv_lines
from coilwatch_console.store.database import Database
from coilwatch_console.store.topic_scan import scan_topics


@dataclass(frozen=True)
class Export:
    cluster: Cluster
    folder: Path
    assets: Collection[str]
    """With none, every asset."""

    def write_trends(self) -> list[Path]:
        database = Database()
        self._read(topics.TRENDS, lambda value: database.add_trend(Trend.from_bytes(value)))
        written = []
        for asset in database.trended_assets():
            path = self.folder / "trends" / f"{file_stem(asset)}.csv"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                file.writelines(csv_lines(asset, database.hours(asset)))
            written.append(path)
        return written

    def write_windows(self, margin: timedelta) -> Dataset:
        labels = Labels(margin)
        self._read(topics.ALERTS, lambda value: labels.add(Alert.from_bytes(value)))
        dataset = Dataset(self.folder, labels)
        self._read(topics.EVIDENCE, lambda v: dataset.add(*protobuf.read_evidence_record(v)))
        return dataset

    def _read(self, topic: topics.Topic, take: Callable[[bytes], None]) -> None:
        keys = {asset.encode() for asset in self.assets}

        def take_chosen(record: Record) -> None:
            if not keys or record.key in keys:
                take(record.value)

        scan_topics(self.cluster, [topic], take_chosen)
