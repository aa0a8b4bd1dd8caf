"""Copies what the topics hold to files: hourly history, and labelled windows to train on."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from tqdm import tqdm

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Alert
from coilwatch.schema.trends import Trend
from coilwatch_console.escaping import file_stem
from coilwatch_console.export.dataset import Dataset
from coilwatch_console.export.labelling import Labels
from coilwatch_console.pages.trends import csv_lines
from coilwatch_console.store.database import Archive
from coilwatch_console.store.topic_feed import open_feed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Export:
    cluster: Cluster
    partitions: int
    folder: Path
    assets: Collection[str]
    """With none, every asset."""

    async def write_trends(self) -> list[Path]:
        archive = Archive()
        await self._read(topics.TRENDS, lambda value: archive.add_trend(Trend.from_bytes(value)))
        written = []
        for asset in archive.trended_assets():
            path = self.folder / "trends" / f"{file_stem(asset)}.csv"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                file.writelines(csv_lines(asset, archive.hours(asset)))
            written.append(path)
        return written

    async def write_windows(self, margin: timedelta) -> Dataset:
        labels = Labels(margin)
        await self._read(topics.ALERTS, lambda value: labels.hear(Alert.from_bytes(value)))
        dataset = Dataset(self.folder, labels)
        await self._read(topics.EVIDENCE, lambda v: dataset.add(*protobuf.read_evidence_record(v)))
        return dataset

    async def _read(self, topic: topics.Topic, take: Callable[[bytes], None]) -> None:
        keys = {asset.encode() for asset in self.assets}
        async with open_feed(self.cluster, self.partitions, [topic]) as feed:
            with tqdm(desc=topic.name, unit=" records", leave=False, disable=None) as progress:
                async for records in feed.backlog():
                    for record in (r for r in records if not keys or r.key in keys):
                        try:
                            take(record.value)
                        except BadInputError as error:
                            log.warning("skipped %s at %d: %s", topic.name, record.offset, error)
                    progress.update(len(records))
