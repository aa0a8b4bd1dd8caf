"""The windowing service: joins the partitions' work to Kafka."""

import asyncio
from itertools import product

from coilwatch import topics
from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.ledger import Job
from coilwatch.broker.stream import Worker
from coilwatch.defects import Defect
from coilwatch.serving import metrics
from coilwatch.serving.health import Health
from coilwatch.sources import Kind
from coilwatch_windowing.aligner import Limits
from coilwatch_windowing.processor import SERVICE, Windowing

JOB = Job(SERVICE, reads=topics.SAMPLES, state=topics.WINDOWING_STATE, batch=96)


async def serve(cluster: Cluster, limits: Limits, health: Health, stop: asyncio.Event) -> None:
    metrics.PARTITIONS.set(await asyncio.to_thread(check_topics, cluster))
    for kind, defect in product(Kind, Defect):
        metrics.DEFECTS.labels(kind, defect)
    worker = Worker(cluster, JOB, lambda _, state: Windowing(limits, state))
    metrics.BUFFERED_BYTES.set_function(
        lambda: sum(processor.aligner.size_bytes for processor in worker.processors)
    )
    await worker.run(health, stop)
