"""Joins the gateway, the processors, the models and the console, and starts and stops them."""

import asyncio
import time
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from coilwatch.broker.cluster import DEFAULT_PREFIX
from coilwatch.serving import metrics
from coilwatch.serving.health import Health, is_recent
from coilwatch.serving.process import Service
from coilwatch.storage.sqlite_log import SqliteLog, StoreError
from coilwatch_alerting.exporters.alertmanager import AlertmanagerExporter, AlertmanagerSettings
from coilwatch_alerting.exporters.prometheus import keep_counting
from coilwatch_alerting.processor import Alerting
from coilwatch_alerting.rules.policy import Fleet
from coilwatch_cli.box.disk_budget import DiskBudget, Retention
from coilwatch_cli.box.forwarder import StoreForwarder
from coilwatch_cli.box.models import ThreadedModel
from coilwatch_cli.box.processing import Processing
from coilwatch_cli.box.readiness import announce
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_gateway import app as gateway
from coilwatch_inference.served_model import ServedModel
from coilwatch_windowing.aligner import BufferLimits

_Work = Coroutine[Any, Any, None]


@dataclass(frozen=True)
class BoxSettings:
    disk: DiskBudget
    gateway: gateway.GatewaySettings
    limits: BufferLimits
    models: Sequence[ServedModel]
    fleet: Fleet
    alertmanager: AlertmanagerSettings
    console: Service


async def serve(settings: BoxSettings, health: Health, stop: asyncio.Event) -> None:
    """The caller holds the data folder's lock."""
    with (
        closing(SqliteLog(settings.disk.folder, create=True)) as store,
        ThreadPoolExecutor(1) as thread,
    ):
        with suppress(StoreError):
            store.note_bound(settings.disk.total_bytes)
        models = [ThreadedModel(served, thread) for served in settings.models]
        pipeline = LocalPipeline(
            fleet=settings.fleet, log=store, clients=models, limits=settings.limits
        )
        retention = Retention(store, settings.disk)
        forwarder = StoreForwarder(store, retention.has_room)
        processing = Processing(store, pipeline, forwarder)
        _describe_processing(processing, pipeline)

        parts = inputs, console = Health(), Health()
        health.ready = lambda: all(part.ready() for part in parts)
        health.live = lambda: is_recent(processing.turned_s) and all(p.live() for p in parts)
        closed = asyncio.Event()

        async def take_in() -> None:
            # Processing goes on until both have ended: each waits for what it took to be stored.
            await asyncio.gather(
                gateway.serve(settings.gateway, forwarder, inputs, stop),
                settings.console(console, stop),
            )
            closed.set()

        beside = [retention.run(), announce(health), *_exporters(settings, store, pipeline)]
        beside += [model.keep_current() for model in settings.models]
        await _run([take_in(), processing.run(closed)], beside)


async def _run(main: Sequence[_Work], beside: Sequence[_Work]) -> None:
    """Return once the main work has ended. The first failure of any work is raised as it is."""
    ending, others = asyncio.gather(*main), asyncio.gather(*beside)
    ended, _ = await asyncio.wait([ending, others], return_when=asyncio.FIRST_COMPLETED)
    ended.pop().result()
    others.cancel()
    with suppress(asyncio.CancelledError):
        await others


def _exporters(settings: BoxSettings, store: SqliteLog, pipeline: LocalPipeline) -> Iterator[_Work]:
    def owned() -> list[Alerting]:
        return [pipeline.alerting.processor]

    yield keep_counting(owned)
    installation = {"deployment": DEFAULT_PREFIX, "kafka_cluster": store.identity()}
    for url in settings.alertmanager.urls:
        yield AlertmanagerExporter(url, settings.alertmanager, installation, owned).run()


def _describe_processing(processing: Processing, pipeline: LocalPipeline) -> None:
    metrics.PARTITIONS.set(1)
    metrics.BUFFERED_BYTES.set_function(lambda: pipeline.windowing.processor.aligner.size_bytes)
    metrics.STALLED_SECONDS.labels(0).set_function(lambda: time.monotonic() - processing.wrote_s)
