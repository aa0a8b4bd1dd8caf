"""Windowing's work on one partition: records of samples in, records of windows out."""

import time
from collections.abc import Iterable, Iterator, Sequence

import structlog

from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output, Record, Step, StoredValues, Tick, dead_letter
from coilwatch.serving import metrics
from coilwatch.signals.captures import blocks_in, check_clock
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Due, Window, cut_windows
from coilwatch.stream.batcher import Stage, alone
from coilwatch.stream.jobs import WINDOWING
from coilwatch_windowing.aligner import Aligner, BufferLimits
from coilwatch_windowing.progress import CutProgress

SERVICE = WINDOWING.service

log = structlog.get_logger()


class Windowing:
    def __init__(
        self,
        limits: BufferLimits,
        state: StoredValues,
        cut: Stage[Due, Window] | None = None,
    ) -> None:
        self._cut = cut or alone(cut_windows)
        progress = {}
        self._unreadable: list[Output] = []
        """Sets aside the keys that could not be read, with the first step."""
        for key, value in zip(state, map(bytes, state.values()), strict=True):
            try:
                progress[key.decode()] = CutProgress.from_bytes(value)
            except (BadInputError, UnicodeDecodeError) as error:
                log.warning("stored state set aside", key=repr(key), reason=str(error))
                stored = Record(topics.WINDOWING_STATE, 0, -1, time.time_ns(), key, value)
                letter = dead_letter(SERVICE, stored, str(error))
                self._unreadable += [letter, Output(topics.WINDOWING_STATE, key, b"")]
        self.aligner = Aligner(limits, progress)
        self._longest_step_ns = round(limits.lateness_s * 1e9 / 4)
        self._latest_ns: int | None = None
        self._unwatched_ns = 0
        self._delayed: frozenset[bytes] = frozenset()

    async def process(self, records: Sequence[Record]) -> Step:
        results: list[Due | Output] = []
        unused_before = self.aligner.unused_blocks
        for record in records:
            now_ns = self._time_of(record)
            if not record.reread:
                results += self.aligner.expire(now_ns)
            try:
                results += self._take(record, now_ns)
            except BadInputError as error:
                if not record.reread:
                    log.warning("dead letter", offset=record.offset, reason=str(error))
                    results.append(dead_letter(SERVICE, record, str(error)))
        metrics.UNUSED_BLOCKS.inc(self.aligner.unused_blocks - unused_before)
        for asset, count in self.aligner.cut_early.items():
            log.warning("buffers are full: windows were cut early", asset=asset, windows=count)
            metrics.WINDOWS_CUT_EARLY.inc(count)
        self.aligner.cut_early.clear()
        # No command can come meanwhile, so the state may change before this await.
        return self._step(results, await self._cut([r for r in results if isinstance(r, Due)]))

    def on_tick(self, tick: Tick) -> Step:
        self._delayed = tick.delayed
        self.aligner.delay({key.decode(errors="replace") for key in tick.delayed})
        if tick.log_time_ns is None or self._latest_ns is None:
            return self._step([], [])
        self._latest_ns = max(self._latest_ns, tick.log_time_ns)
        expired = self.aligner.expire(tick.log_time_ns - self._unwatched_ns)
        return self._step(expired, cut_windows(expired))

    def _time_of(self, record: Record) -> int:
        """Return the broker's time, less the pauses in the log that nobody saw to be silence.

        Such a pause may be an outage, with the rest of a window waiting in a gateway's spool. A
        broker's clock that steps back is passed over too.
        """
        if self._latest_ns is None:
            self._latest_ns = record.appended_ns
        pause_ns = record.appended_ns - self._latest_ns
        if pause_ns > 0 or record.key not in self._delayed:
            is_step_back = pause_ns < -self._longest_step_ns
            unwatched_ns = pause_ns if is_step_back else max(0, pause_ns - self._longest_step_ns)
            self._unwatched_ns += unwatched_ns
            self._latest_ns = record.appended_ns
        return self._latest_ns - self._unwatched_ns

    def _take(self, record: Record, now_ns: int) -> Iterator[Due | Output]:
        item = protobuf.read_sample_record(record.value)
        record.check_key(item.asset)
        check_clock(item.time_ns, record.appended_ns)
        if not isinstance(item, Reading):
            for block in blocks_in(item):
                yield from self.aligner.add(block, record.offset, now_ns, record.reread)
        elif not record.reread:
            yield _publish(item)

    def _step(self, results: Sequence[Due | Output], cut: Iterable[Window]) -> Step:
        windows = iter(cut)
        outputs, self._unreadable = self._unreadable, []
        outputs += [_publish(next(windows)) if isinstance(one, Due) else one for one in results]
        for asset, progress in self.aligner.take_changed().items():
            outputs.append(Output(topics.WINDOWING_STATE, asset.encode(), progress.to_bytes()))
        return Step(outputs, self.aligner.oldest_needed)


def _publish(item: Window | Reading) -> Output:
    if isinstance(item, Window):
        metrics.WINDOWS.inc()
        for kind, defect in item.defects.items():
            metrics.DEFECTS.labels(kind, defect).inc()
    return Output(topics.WINDOWS, item.asset.encode(), protobuf.write_window_record(item))
