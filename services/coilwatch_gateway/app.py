"""The gateway service: joins its inputs to the outbox."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import structlog

from coilwatch.serving.health import Health, is_recent
from coilwatch_gateway.forwarding.outbox import Forwarder, Outbox
from coilwatch_gateway.forwarding.spool import Spool
from coilwatch_gateway.ingest import Ingest
from coilwatch_gateway.inputs.folder import FolderSettings, FolderWatcher
from coilwatch_gateway.inputs.grpc import GrpcSettings, serve_streams
from coilwatch_gateway.inputs.modbus import ModbusPoller
from coilwatch_gateway.inputs.modbus_map import Register
from coilwatch_gateway.inputs.mqtt import MqttSettings, MqttSubscriber
from coilwatch_gateway.intake import Intake
from coilwatch_gateway.rate_limit import Limits

log = structlog.get_logger()


@dataclass(frozen=True)
class GatewaySettings:
    grpc: GrpcSettings
    spool: Path
    spool_bytes: int
    limits: Limits
    burst_every_s: float | None
    mqtt: MqttSettings | None
    folder: FolderSettings | None
    registers: Sequence[Register]
    poll_every_s: float


async def serve(
    settings: GatewaySettings, forwarder: Forwarder, health: Health, stop: asyncio.Event
) -> None:
    # We log each outage once; these would repeat it at every attempt.
    for library in ("kafka", "pymodbus"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    spool = Spool(settings.spool)
    with closing(Outbox(spool, settings.spool_bytes, forwarder)) as outbox:
        ingest = Ingest(Intake(settings.limits, settings.burst_every_s), outbox)
        work = [
            serve_streams(ingest, settings.grpc, health, stop),
            _report_liveness(outbox, health),
        ]
        work += [outbox.forward(), outbox.save()]
        if settings.mqtt:
            work.append(MqttSubscriber(settings.mqtt, ingest).run())
        if settings.folder:
            work.append(FolderWatcher(settings.folder, ingest).run())
        if settings.registers:
            work.append(ModbusPoller(settings.registers, settings.poll_every_s, ingest).run())
        tasks = [asyncio.create_task(job) for job in work]
        ended, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in running:
            task.cancel()
        for task in ended:
            task.result()
        if not await outbox.flush():
            log.error("stopping with records that are not safe; Modbus polls among them are lost")


async def _report_liveness(outbox: Outbox, health: Health) -> None:
    """Kafka's absence is no reason for a restart, but a stuck loop or a stuck disk is."""
    moved_s = time.monotonic()
    health.live = lambda: is_recent(moved_s)
    while True:
        await outbox.settle()
        moved_s = time.monotonic()
        await asyncio.sleep(1)
