"""Alerting's work on one partition: records in, through the decisions, and outputs out."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from traceback import format_exc
from typing import Protocol

import structlog

from coilwatch.baseline.reference import Draft, references_from
from coilwatch.broker.partitioning import partition_of
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure_all
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import SYSTEM_ASSET, Alert, Command, Event, Heartbeat
from coilwatch.schema.conditions import DATA_LOST, DATA_REFUSED, INFERENCE_ABSENT, WINDOWING_BEHIND
from coilwatch.schema.documents import utc
from coilwatch.schema.records import BEHIND_AFTER_NS, Output, Record, Step, Tick, dead_letter
from coilwatch.schema.reference_tables import Reference
from coilwatch.schema.verdicts import Prediction
from coilwatch.serving import metrics
from coilwatch.signals.captures import check_clock, check_name
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch.stream.batcher import Stage, alone
from coilwatch_alerting.handlers import commands, measurements, models, monitoring, timers
from coilwatch_alerting.state import Asset
from coilwatch_alerting.state_store import SERVICE, Store

_HEARTBEAT_NS = 10 * 10**9
_SWEEP_NS = 10 * 10**9
"""How often the timers run for assets with no alarm. Silence takes minutes to be one."""

log = structlog.get_logger()


class ModelClient(Protocol):
    """A model: behind gRPC in the service, and in the same process in the local pipeline."""

    model: str

    @property
    def answering(self) -> bool:
        """Its latest call was answered."""

    @property
    def absent(self) -> bool:
        """It has failed for so long that it is no longer waited for."""

    async def predict(
        self, windows: Sequence[Window], references: Sequence[Reference]
    ) -> Sequence[Prediction | None]:
        """Return a prediction for each window, in order, or None for one that was not judged.

        It may wait for the model, but not for ever. If it raises, none of the batch is judged.
        """


@dataclass(frozen=True)
class Assignment:
    partition: int
    partitions: int

    def holds(self, asset: str) -> bool:
        return partition_of(asset, self.partitions) == self.partition

    @cached_property
    def system_asset(self) -> str:
        """Carries the alarms about this partition. An asset's events come from one partition."""
        names = (f"{SYSTEM_ASSET}:{n}" if n else SYSTEM_ASSET for n in count())
        return next(filter(self.holds, names))


class Alerting:
    """A `CommandProcessor` over the topic of windows."""

    def __init__(
        self,
        assignment: Assignment,
        store: Store,
        clients: Sequence[ModelClient],
        clock: Callable[[], int] | None = None,
        measure: Stage[Window, dict[str, float]] | None = None,
    ) -> None:
        self._measure = measure or alone(measure_all)
        self._now_ns = clock or (lambda: time.time_ns())
        self.assignment = assignment
        self.store = store
        self.events = 0
        """How many alerts this owner has sent."""
        self._clients = clients
        self._heartbeat_ns = 0
        self._swept_ns = {False: 0, True: 0}
        """When every asset was last visited, and when that was last done with no backlog."""
        self._caught_up = False
        for asset in store.assets.values():
            models.withdraw_others(asset, {client.model for client in clients})
        self._add_listed_assets()

    async def process(self, records: Sequence[Record]) -> Step:
        step = Step()
        items: list[tuple[Record, Window | Reading]] = []
        for record in records:
            try:
                items.append((record, _read(record)))
            except BadInputError as error:
                step.outputs.append(_set_aside(record, str(error)))
        windows = [item for _, item in items if isinstance(item, Window)]
        live = [window for window in windows if not window.capture.backfill]
        indicators = dict(zip(windows, await self._measure(windows), strict=True))
        references = references_from([self._draft(window, indicators[window]) for window in live])
        answers = await asyncio.gather(*(_predict(c, live, references) for c in self._clients))
        predictions = {window: [a[n] for a in answers] for n, window in enumerate(live)}

        now_ns, assets = self._now_ns(), {}
        for record, item in items:
            asset = assets[item.asset] = self.store.asset(item.asset)
            arrived_ns = min(record.appended_ns, now_ns)
            try:
                if isinstance(item, Reading):
                    measurements.on_reading(asset, item, now_ns, arrived_ns)
                else:
                    said = self._count_window(asset, item, predictions.get(item, ()), step)
                    measurements.on_window(asset, item, indicators[item], said, now_ns, arrived_ns)
            except Exception as error:
                # Unlike the runner, keep what the other detectors made of the record.
                log.error("a detector failed", asset=asset.name, traceback=format_exc())
                reason = f"a detector failed on it ({type(error).__name__}: {error})"
                monitoring.report(asset, DATA_REFUSED, reason, now_ns)
                step.outputs.append(_set_aside(record, reason))
        step.once_written.append(partial(_observe_decisions, [window.end_ns for window in live]))
        return self._flush(step, assets.values(), now_ns)

    def apply_commands(self, records: Sequence[Record]) -> Step:
        step, now_ns, assets = Step(), self._now_ns(), {}
        for record in records:
            try:
                command = self._read_command(record)
                asset = assets[command.asset] = self.store.lookup(command.asset)
                refusal = commands.apply_command(asset, command, now_ns, record.appended_ns)
            except BadInputError as error:
                refusal = str(error)
            if refusal:
                step.outputs.append(_set_aside(record, refusal))
        return self._flush(step, assets.values(), now_ns)

    def on_tick(self, tick: Tick) -> Step:
        step, now_ns, caught_up = Step(), self._now_ns(), tick.caught_up
        self._caught_up |= caught_up
        self._watch_services(tick, now_ns)
        assets = list(self.store.assets.values())
        if 0 <= now_ns - self._swept_ns[caught_up] < _SWEEP_NS:
            assets = [a for a in assets if a.state.incidents.alarms or a.pending.changed]
        else:
            self._swept_ns[caught_up] = self._swept_ns[False] = now_ns
        for asset in assets:
            timers.on_tick(asset, now_ns, caught_up and asset.name.encode() not in tick.delayed)
        if abs(now_ns - self._heartbeat_ns) >= _HEARTBEAT_NS:
            step.outputs.append(self._heartbeat(tick, now_ns))
        return self._flush(step, assets, now_ns)

    def _add_listed_assets(self) -> None:
        """An asset of the fleet file is shown and waited for before it first sends."""
        for name in self.store.fleet.listed:
            if not self.store.knows(name) and self.assignment.holds(name):
                self.store.asset(name).state.awaited_since_ns = self._now_ns()

    def _watch_services(self, tick: Tick, now_ns: int) -> None:
        name = self.assignment.system_asset
        failing: dict[str, list[str]] = {}
        if tick.log_time_ns is not None:
            is_behind = tick.upstream_behind_ns > BEHIND_AFTER_NS
            failing[WINDOWING_BEHIND] = [f"partition {self.assignment.partition}"] * is_behind
        # Just after a start or a first failure, a model is neither absent nor answering.
        if name == SYSTEM_ASSET and all(c.absent or c.answering for c in self._clients):
            failing[INFERENCE_ABSENT] = self._absent_models
        if name in self.store.assets or any(failing.values()) or tick.losses:
            system = self.store.asset(name)
            for condition, names in failing.items():
                monitoring.track(system, condition, names, now_ns)
            for loss in tick.losses:
                monitoring.report(system, DATA_LOST, loss.summary, now_ns)

    @property
    def _absent_models(self) -> list[str]:
        return [client.model for client in self._clients if client.absent]

    def _draft(self, window: Window, indicators: Mapping[str, float]) -> Draft:
        asset = self.store.assets.get(window.asset)
        return models.draft_for(asset, window, indicators) if asset and self._clients else ()

    def _count_window(
        self, asset: Asset, window: Window, answers: Sequence[Prediction | None], step: Step
    ) -> list[Prediction]:
        """Count a new window, and each model that missed it. Return the others' predictions."""
        state = asset.state
        if not state.is_repeat(window):
            state.windows += 1
            for client, answer in zip(self._clients, answers, strict=False):
                if answer is None:
                    state.not_judged[client.model] = state.not_judged.get(client.model, 0) + 1
                    step.once_written.append(metrics.NOT_JUDGED.labels(client.model).inc)
        return [answer for answer in answers if answer]

    def _read_command(self, record: Record) -> Command:
        command = Command.from_bytes(record.value)
        check_name("the asset name", command.asset)
        record.check_key(command.asset)
        if not self.assignment.holds(command.asset):
            raise BadInputError("the command is in the wrong partition; partition by murmur2")
        return command

    def _heartbeat(self, tick: Tick, now_ns: int) -> Output:
        heartbeat = Heartbeat(
            partition=self.assignment.partition,
            partitions=self.assignment.partitions,
            time=utc(now_ns),
            assets=len(self.store.assets),
            caught_up=self._caught_up,
            absent_models=self._absent_models,
            behind_s=round(tick.behind_ns / 1e9, 1),
            windowing_behind_s=round(tick.upstream_behind_ns / 1e9, 1),
        )
        self._heartbeat_ns, self._caught_up = now_ns, False
        return Output(topics.HEARTBEATS, str(heartbeat.partition).encode(), heartbeat.to_bytes())

    def _flush(self, step: Step, assets: Iterable[Asset], now_ns: int) -> Step:
        for asset in assets:
            flushed = self.store.flush(asset, now_ns)
            step.outputs += flushed.outputs
            self.events += len(flushed.alerts)
            step.once_written += [partial(_observe_alert, alert) for alert in flushed.alerts]
        return step


async def _predict(
    client: ModelClient, live: Sequence[Window], references: Sequence[Reference]
) -> list[Prediction | None]:
    """Whatever a model replies, the windows go on to the other detectors."""
    try:
        paired = list(zip(await client.predict(live, references), live, strict=True))
    except Exception as error:
        log.warning("unusable reply", model=client.model, reason=f"{type(error).__name__}: {error}")
        return [None] * len(live)
    return [answer if answer and models.is_well_formed(answer) else None for answer, _ in paired]


def _read(record: Record) -> Window | Reading:
    item = protobuf.read_window_record(record.value)
    record.check_key(item.asset)
    check_clock(item.start_ns if isinstance(item, Window) else item.time_ns, record.appended_ns)
    return item


def _set_aside(record: Record, reason: str) -> Output:
    log.warning("dead letter", topic=record.topic.name, offset=record.offset, reason=reason)
    return dead_letter(SERVICE, record, reason)


def _observe_decisions(ends_ns: list[int]) -> None:
    now_ns = time.time_ns()
    for end_ns in ends_ns:
        metrics.SAMPLE_TO_DECISION_SECONDS.observe(max(0.0, (now_ns - end_ns) / 1e9))


def _observe_alert(alert: Alert) -> None:
    log.info(
        "alert",
        asset=alert.asset,
        condition=alert.condition,
        change=alert.event,
        incident=alert.incident,
    )
    metrics.ALERTS.labels("advisory" if alert.is_advisory else alert.category, alert.event).inc()
    if alert.event is Event.RAISED and alert.evidence.windows:
        metrics.SAMPLE_TO_ALARM_SECONDS.observe(max(0.0, time.time() - alert.time.timestamp()))
