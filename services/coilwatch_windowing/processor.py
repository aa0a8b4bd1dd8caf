"""Windowing's work on one partition: records of samples in, records of windows out."""

from collections.abc import Mapping, Sequence

import structlog

from coilwatch import topics, wire
from coilwatch.captures import check_clock
from coilwatch.errors import BadInputError
from coilwatch.readings import Reading
from coilwatch.records import Output, Record, Step, dead_letter
from coilwatch.serving import metrics
from coilwatch.windows import Window
from coilwatch_windowing.aligner import Aligner, Limits
from coilwatch_windowing.progress import Progress

SERVICE = "windowing"

log = structlog.get_logger()


class Windowing:
    def __init__(self, limits: Limits, state: Mapping[bytes, bytes]) -> None:
        progress = {key.decode(): Progress.from_bytes(value) for key, value in state.items()}
        self.aligner = Aligner(limits, progress)

    async def process(self, records: Sequence[Record]) -> Step:
        outputs: list[Output] = []
        unused_before = self.aligner.unused_blocks
        for record in records:
            if not record.reread:
                outputs += map(_publish, self.aligner.expire(record.appended_ns))
            try:
                outputs += map(_publish, self._take(record))
            except BadInputError as error:
                if not record.reread:
                    log.warning("dead letter", offset=record.offset, reason=str(error))
                    outputs.append(dead_letter(SERVICE, record, str(error)))
        metrics.UNUSED_BLOCKS.inc(self.aligner.unused_blocks - unused_before)
        return self._step(outputs)

    def idle(self, log_time_ns: int | None) -> Step:
        expired = [] if log_time_ns is None else self.aligner.expire(log_time_ns)
        return self._step(list(map(_publish, expired)))

    def _take(self, record: Record) -> Sequence[Window | Reading]:
        item = wire.read_sample_record(record.value)
        record.check_key(item.asset)
        check_clock(item.time_ns, record.appended_ns)
        if isinstance(item, Reading):
            return [] if record.reread else [item]
        return self.aligner.add(item, record.offset, record.appended_ns, record.reread)

    def _step(self, outputs: list[Output]) -> Step:
        for asset, progress in self.aligner.take_changed().items():
            outputs.append(Output(topics.WINDOWING_STATE, asset.encode(), progress.to_bytes()))
        return Step(outputs, self.aligner.oldest_needed)


def _publish(item: Window | Reading) -> Output:
    if isinstance(item, Window):
        metrics.WINDOWS.inc()
        for kind, defect in item.defects.items():
            metrics.DEFECTS.labels(kind, defect).inc()
    return Output(topics.WINDOWS, item.asset.encode(), wire.write_window_record(item))
