"""Alerting's work on one partition: records in, through the decisions, and outputs out."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import structlog

from coilwatch.broker.partitioning import partition_of
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure_all
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import SYSTEM_ASSET, Action, Alert, Command, Event, Heartbeat
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Output, Record, Step, Tick, dead_letter
from coilwatch.schema.verdicts import Prediction
from coilwatch.serving import metrics
from coilwatch.signals.captures import check_clock, check_name
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import commands, measurements, timers
from coilwatch_alerting.state import Asset
from coilwatch_alerting.state_store import Store

SERVICE = "alerting"

_HEARTBEAT_NS = 10 * 10**9
_SWEEP_NS = 10 * 10**9
"""How often time is let pass for assets with no alarm. Silence takes minutes to be one."""
_FOR_ANY_ASSET = (Action.TEST, Action.REMOVE_FROM_SERVICE)

log = structlog.get_logger()


class ModelClient(Protocol):
    """A model: behind gRPC in the service, and in the same process in the demo."""

    model: str
    answering: bool

    @property
    def absent(self) -> bool: ...

    async def predict(self, windows: Mapping[Window, pb.Window]) -> Sequence[Prediction | None]:
        """Each window comes with its message, so that no judge need read or write one."""


@dataclass(frozen=True)
class Assignment:
    partition: int
    partitions: int

    def holds(self, asset: str) -> bool:
        return partition_of(asset, self.partitions) == self.partition


class Alerting:
    def __init__(
        self,
        place: Assignment,
        store: Store,
        clients: Sequence[ModelClient],
        clock: Callable[[], int] | None = None,
    ) -> None:
        self._now_ns = clock or (lambda: time.time_ns())
        self.place = place
        self.store = store
        self.events = 0
        """How many alerts this owner has sent."""
        self._clients = clients
        self._heartbeat_ns = 0
        self._swept_ns = {False: 0, True: 0}
        """When every asset was last visited, and when that was last done with no backlog."""
        self._caught_up = False

    async def process(self, records: Sequence[Record]) -> Step:
        step = Step()
        items: list[Window | Reading] = []
        live: dict[Window, pb.Window] = {}
        for record in records:
            try:
                item, message = _read(record)
            except BadInputError as error:
                step.outputs.append(_set_aside(record, str(error)))
                continue
            items.append(item)
            if isinstance(item, Window) and not item.capture.backfill:
                live[item] = message
        windows = list(live)
        answers = await asyncio.gather(*(client.predict(live) for client in self._clients))
        predictions = {w: [a[n] for a in answers] for n, w in enumerate(windows)}
        cut = [item for item in items if isinstance(item, Window)]
        indicators = dict(zip(cut, measure_all(cut), strict=True))

        now_ns = self._now_ns()
        for item in items:
            asset = self.store.asset(item.asset)
            if isinstance(item, Reading):
                measurements.on_reading(asset, item, now_ns)
            else:
                self._tally(asset, item, predictions.get(item, ()), step)
                said = [prediction for prediction in predictions.get(item, ()) if prediction]
                measurements.on_window(asset, item, indicators[item], said, now_ns)
        ends_ns = [window.end_ns for window in windows]
        step.once_written.append(partial(_observe_decisions, ends_ns))
        return self._finish(step, map(self.store.asset, {item.asset: 0 for item in items}), now_ns)

    def apply_commands(self, records: Sequence[Record]) -> Step:
        step, now_ns = Step(), self._now_ns()
        assets = []
        for record in records:
            try:
                command = self._read_command(record)
                assets.append(self.store.asset(command.asset))
                refusal = commands.obey(assets[-1], command, now_ns)
            except BadInputError as error:
                refusal = str(error)
            if refusal:
                step.outputs.append(_set_aside(record, refusal))
        return self._finish(step, assets, now_ns)

    def on_tick(self, tick: Tick) -> Step:
        step, now_ns = Step(), self._now_ns()
        self._caught_up |= tick.caught_up
        absent = [client.model for client in self._clients if client.absent]
        # Between the two, just after a start or a first failure, it is too soon to say.
        is_settled = all(client.absent or client.answering for client in self._clients)
        if (
            self.place.holds(SYSTEM_ASSET)
            and is_settled
            and (absent or SYSTEM_ASSET in self.store.assets)
        ):
            timers.note_absent_models(self.store.asset(SYSTEM_ASSET), absent, now_ns)
        assets: Iterable[Asset] = self.store.assets.values()
        caught_up = tick.caught_up
        if 0 <= now_ns - self._swept_ns[caught_up] < _SWEEP_NS:
            assets = [a for a in assets if a.state.incidents.alarms or a.pending.changed]
        else:
            self._swept_ns[caught_up] = self._swept_ns[False] = now_ns
        for asset in assets:
            timers.wait(asset, now_ns, caught_up)
        if now_ns - self._heartbeat_ns >= _HEARTBEAT_NS:
            step.outputs.append(self._heartbeat(absent, now_ns))
        return self._finish(step, assets, now_ns)

    def _tally(
        self, asset: Asset, window: Window, answers: Sequence[Prediction | None], step: Step
    ) -> None:
        state = asset.state
        if state.ballots.is_repeat(window):
            return
        state.windows += 1
        for client, answer in zip(self._clients, answers, strict=False):
            if answer is None:
                state.not_judged[client.model] = state.not_judged.get(client.model, 0) + 1
                step.once_written.append(metrics.NOT_JUDGED.labels(client.model).inc)

    def _read_command(self, record: Record) -> Command:
        command = Command.from_bytes(record.value)
        check_name("the asset name", command.asset)
        record.check_key(command.asset)
        if not self.place.holds(command.asset):
            raise BadInputError("the command is in the wrong partition; partition by murmur2")
        if command.asset not in self.store.assets and command.action not in _FOR_ANY_ASSET:
            raise BadInputError(f"no asset is called {command.asset!r}")
        return command

    def _heartbeat(self, absent: list[str], now_ns: int) -> Output:
        heartbeat = Heartbeat(
            partition=self.place.partition,
            partitions=self.place.partitions,
            time=utc(now_ns),
            assets=len(self.store.assets),
            caught_up=self._caught_up,
            absent_models=absent,
        )
        self._heartbeat_ns, self._caught_up = now_ns, False
        return Output(topics.HEARTBEATS, str(self.place.partition).encode(), heartbeat.to_bytes())

    def _finish(self, step: Step, assets: Iterable[Asset], now_ns: int) -> Step:
        for asset in assets:
            pending = asset.take_pending()
            step.outputs += self.store.outputs(asset, pending, now_ns)
            self.events += len(pending.alerts)
            step.once_written += [partial(_observe_alert, alert) for alert in pending.alerts]
        return step


def _read(record: Record) -> tuple[Window | Reading, pb.Window]:
    item, message = protobuf.open_window_record(record.value)
    record.check_key(item.asset)
    check_clock(item.start_ns if isinstance(item, Window) else item.time_ns, record.appended_ns)
    return item, message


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
    metrics.ALERTS.labels(alert.category, alert.event).inc()
    if alert.event is Event.RAISED and alert.evidence.windows:
        metrics.SAMPLE_TO_ALARM_SECONDS.observe(max(0.0, time.time() - alert.time.timestamp()))
