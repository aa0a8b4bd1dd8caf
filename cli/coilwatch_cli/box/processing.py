"""Runs windowing and alerting on a box: when to take a batch, to tick, and to try again."""

import asyncio
import time
from contextlib import suppress

import structlog

from coilwatch.schema import topics
from coilwatch.schema.records import DeadLetter, Record, Tick
from coilwatch.schema.topics import Topic
from coilwatch.serving import metrics
from coilwatch.storage.sqlite_log import SqliteLog, StoreError
from coilwatch.stream.jobs import ALERTING, WINDOWING
from coilwatch_cli.box.forwarder import StoreForwarder
from coilwatch_cli.local.pipeline import LocalPipeline

_TICK_S = 1.0
_GATHER_S, _MOST_GATHER_S = 0.08, 1.0
"""A window costs much more alone, so a batch that is not full waits for more: this long for each
window of the last batch. A small site hardly waits."""
_LOOK_EVERY_S = 0.25
"""For commands, and for samples that another process stores."""
_LOOK_SOON_S = 0.02
"""After a full batch. An import keeps the queue short, and fills it again as soon as it can."""
_RETRY_S = 3.0
_RETURN_S = 20.0
"""After an outage, the time that senders get to come back before their silence counts."""

log = structlog.get_logger()


class Processing:
    def __init__(self, store: SqliteLog, pipeline: LocalPipeline, source: StoreForwarder) -> None:
        self._store, self._pipeline, self._source = store, pipeline, source
        self._has_batch = asyncio.Event()
        self._next_batch_s = self._next_tick_s = self._look_soon_until_s = 0.0
        is_new = not (store.end(topics.SAMPLES) or store.end(topics.ALERTING_STATE))
        self._returned_s = 0.0 if is_new else time.monotonic() + _RETURN_S
        self._has_failed = False
        self.turned_s = time.monotonic()
        """When it last ended a turn. A full disk does not stop that, but a hang does."""
        self.wrote_s = time.monotonic()
        """When it last ended one with all that it did stored."""
        source.on_stored = self._wake_if_due
        store.listeners.append(_count)

    async def run(self, stop: asyncio.Event) -> None:
        """Once stopped, process what the store still holds."""
        while True:
            try:
                if self._has_failed:
                    self._start_again()
                is_busy = await self._turn(hurry=stop.is_set())
            except StoreError as error:
                if not self._has_failed:
                    log.error("nothing is judged until the store can be written", reason=str(error))
                self._has_failed, is_busy = True, False
            self.turned_s = time.monotonic()
            if stop.is_set() and not is_busy:
                return
            look_s = _LOOK_SOON_S if self.turned_s < self._look_soon_until_s else _LOOK_EVERY_S
            await self._pause(0 if is_busy else _RETRY_S if self._has_failed else look_s)

    async def _turn(self, hurry: bool) -> bool:
        """Apply commands, take at most a batch through each processor, and tell whether it did."""
        store, windowing, alerting = self._store, self._pipeline.windowing, self._pipeline.alerting
        alerting.apply_commands()
        samples, windows = store.waiting(topics.SAMPLES), store.waiting(topics.WINDOWS)
        is_due = hurry or time.monotonic() >= self._next_batch_s
        has_samples = samples >= WINDOWING.batch or (samples and is_due) or windowing.is_refilling
        if has_samples and windows < ALERTING.batch:
            await windowing.drain(one_batch=True)
            if samples >= WINDOWING.batch:
                self._look_soon_until_s = time.monotonic() + _LOOK_EVERY_S
            gather_s = _GATHER_S * max(1, store.waiting(topics.WINDOWS))
            self._next_batch_s = time.monotonic() + min(gather_s, _MOST_GATHER_S)
        if has_samples or windows:
            await alerting.drain(one_batch=True)
        if time.monotonic() >= self._next_tick_s:
            self._tick()
        self.wrote_s = time.monotonic()
        if self._has_failed:
            self._has_failed = False
            log.info("the store can be written again")
        return bool(has_samples or windows)

    def _tick(self) -> None:
        windowing, alerting = self._pipeline.windowing, self._pipeline.alerting
        self._next_tick_s, now_ns = time.monotonic() + _TICK_S, time.time_ns()
        cut_to_ns, judged_to_ns = (
            self._done_to(job.reads, now_ns) for job in (WINDOWING, ALERTING)
        )
        cut_behind_ns = now_ns - cut_to_ns + self._source.behind_ns
        if self._source.trouble:
            self._returned_s = time.monotonic() + _RETURN_S
        is_known = time.monotonic() >= self._returned_s and not windowing.is_refilling
        windowing.tick(Tick(cut_to_ns if is_known else None, cut_behind_ns))
        losses = self._store.losses()
        alerting.tick(
            Tick(judged_to_ns if is_known else None, now_ns - judged_to_ns, cut_behind_ns)
        )
        for loss in losses:
            metrics.DATA_LOSSES.labels(loss.topic).inc()
        metrics.BEHIND_SECONDS.labels(0).set((cut_behind_ns + now_ns - judged_to_ns) / 1e9)
        for job in (WINDOWING, ALERTING):
            metrics.CONSUMER_LAG.labels(job.reads.name, 0).set(self._store.waiting(job.reads))

    def _done_to(self, topic: Topic, now_ns: int) -> int:
        """Return the time before which all that the topic was given has been processed."""
        oldest_ns = self._store.appended_ns(topic, self._store.position(topic).processed)
        return min(oldest_ns or now_ns, now_ns)

    def _start_again(self) -> None:
        """The processors hold what could not be written. Their first tick writes a heartbeat."""
        self._store.reuse_journal()
        self._pipeline.restart()
        self._returned_s, self._next_tick_s = time.monotonic() + _RETURN_S, 0.0

    def _wake_if_due(self) -> None:
        is_full = self._store.waiting(topics.SAMPLES) >= WINDOWING.batch
        if (is_full or time.monotonic() >= self._next_batch_s) and not self._has_failed:
            self._has_batch.set()

    async def _pause(self, at_most_s: float) -> None:
        self._has_batch.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most_s):
                await self._has_batch.wait()


def _count(record: Record) -> None:
    metrics.RECORDS_OUT.labels(record.topic.name).inc()
    # The gateway counts its own, when it sets them aside.
    if record.topic == topics.DEAD_LETTERS:
        metrics.DEAD_LETTERS.inc(DeadLetter.from_bytes(record.value).service != "gateway")
