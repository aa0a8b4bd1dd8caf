"""The windowing service: joins the partitions' work to Kafka."""

import asyncio
from itertools import product

from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.serving import metrics
from coilwatch.serving.health import Health
from coilwatch.signals.quality import Defect
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import cut_windows
from coilwatch.stream.batcher import shared
from coilwatch.stream.jobs import WINDOWING
from coilwatch.stream.worker import Worker
from coilwatch_windowing.aligner import BufferLimits
from coilwatch_windowing.processor import Windowing


async def serve(
    cluster: Cluster, limits: BufferLimits, health: Health, stop: asyncio.Event
) -> None:
    metrics.PARTITIONS.set(await asyncio.to_thread(check_topics, cluster))
    for kind, defect in product(Kind, Defect):
        metrics.DEFECTS.labels(kind, defect)
    cut = shared(cut_windows)
    worker = Worker(cluster, WINDOWING, lambda _, state: Windowing(limits, state, cut))
    metrics.BUFFERED_BYTES.set_function(
        lambda: sum(processor.aligner.size_bytes for processor in worker.processors)
    )
    await worker.run(health, stop)
