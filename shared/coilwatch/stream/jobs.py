"""The two services that process a stream: what each reads, and where it keeps its state."""

from dataclasses import dataclass

from google.protobuf.message import DecodeError

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import topics
from coilwatch.schema.records import Record
from coilwatch.schema.topics import Topic


@dataclass(frozen=True)
class Job:
    service: str
    reads: Topic
    state: Topic
    batch: int
    """The most records in one step."""
    fetch_bytes: int
    """Of one fetch, over all its partitions. The broker answers early once it has this much."""
    gather_ms: int
    """How long the broker collects records. A batch costs as much as several windows do."""
    upstream: "Job | None" = None
    """The job that writes its input."""
    takes_commands: bool = False

    @property
    def trailing_markers(self) -> int:
        """Offsets at the end of its input that are no lag: a transaction ends with a marker."""
        return 1 if self.upstream else 0


WINDOWING = Job(
    "windowing",
    topics.SAMPLES,
    topics.WINDOWING_STATE,
    batch=128,
    fetch_bytes=2**23,
    gather_ms=250,
)
ALERTING = Job(
    "alerting",
    topics.WINDOWS,
    topics.ALERTING_STATE,
    batch=128,
    fetch_bytes=2**22,
    gather_ms=100,
    upstream=WINDOWING,
    takes_commands=True,
)
JOBS = {job.service: job for job in (WINDOWING, ALERTING)}


def is_backfill(record: Record) -> bool:
    """Read the flag of a record of samples or windows, and check nothing else."""
    try:
        if record.topic == topics.SAMPLES:
            sample = pb.SampleRecord.FromString(record.value)
            captures = sample.block.capture, sample.burst.capture
            return sample.reading.backfill or any(capture.backfill for capture in captures)
        cut = pb.WindowRecord.FromString(record.value)
    except DecodeError:
        return False
    return cut.window.capture.backfill or cut.reading.backfill
