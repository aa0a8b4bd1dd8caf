"""The alerting service: joins the partitions' work to Kafka, the models and Alertmanager."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure_all
from coilwatch.schema import topics
from coilwatch.schema.records import StoredValues
from coilwatch.serving import metrics
from coilwatch.serving.credentials import Tls
from coilwatch.serving.health import Health
from coilwatch.storage.scratch import start_offloading
from coilwatch.stream.batcher import shared
from coilwatch.stream.jobs import ALERTING
from coilwatch.stream.worker import Worker
from coilwatch_alerting.exporters.alertmanager import AlertmanagerSettings, make_exporters
from coilwatch_alerting.exporters.prometheus import keep_counting
from coilwatch_alerting.inference_client import InferenceClient
from coilwatch_alerting.processor import Alerting, Assignment
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_alerting.shared_calls import SharedCalls
from coilwatch_alerting.state_store import Store


@dataclass(frozen=True)
class Settings:
    cluster: Cluster
    models: Mapping[str, str]
    """The gRPC target of each model's service."""
    fleet: Fleet
    alertmanager: AlertmanagerSettings
    tls: Tls | None = None
    """For the calls to the models."""


async def serve(settings: Settings, health: Health, stop: asyncio.Event) -> None:
    start_offloading()
    partitions = await asyncio.to_thread(check_topics, settings.cluster)
    clients = [InferenceClient(model, at, settings.tls) for model, at in settings.models.items()]
    models, measure = list(map(SharedCalls, clients)), shared(measure_all)

    def make_processor(partition: int, state: StoredValues) -> Alerting:
        assignment, store = Assignment(partition, partitions), Store(state, settings.fleet)
        if partition >= partitions or not all(map(assignment.holds, store.assets)):
            raise BadInputError(f"partitions were added to the topics. {topics.WAY_TO_REPARTITION}")
        return Alerting(assignment, store, models, measure=measure)

    worker = Worker(settings.cluster, ALERTING, make_processor)
    metrics.PARTITIONS.set(partitions)
    exporters = await make_exporters(
        settings.alertmanager, settings.cluster, lambda: worker.surely_owned
    )
    beside = [client.keep_probing() for client in clients] + [one.run() for one in exporters]
    await worker.run(health, stop, [*beside, keep_counting(lambda: worker.processors)])
