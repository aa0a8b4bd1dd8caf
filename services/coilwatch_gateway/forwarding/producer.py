"""The gateway's connection to Kafka, which may be away at any time."""

import asyncio
import time
from collections.abc import Sequence

import structlog

from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.producer import Publisher
from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.records import Output
from coilwatch.serving import metrics
from coilwatch_gateway.threads import detached

_RETRY_S = 1.0
_LEAST_BATCH_BYTES = 2**16
_MOST_BATCH_BYTES = 2**23
_QUICK_S = 1.0

log = structlog.get_logger()


class KafkaForwarder:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._publisher: Publisher | None = None
        self._error = ""
        self.batch_bytes = _LEAST_BATCH_BYTES
        """Follows the line's speed. Too large a batch would time out on every attempt."""

    @property
    def connected(self) -> bool:
        return self._publisher is not None

    async def connect(self) -> None:
        """Return once there is a connection, however long that takes."""
        while not self._publisher:
            if self._error:
                await asyncio.sleep(_RETRY_S)
            try:
                await detached(check_topics, self._cluster)
                self._publisher = await detached(Publisher, self._cluster)
            except (BadInputError, UnavailableError) as error:
                self._note(str(error))
            else:
                metrics.KAFKA_UP.set(1)
                log.info("connected to Kafka", brokers=self._cluster.brokers)

    async def send(self, outputs: Sequence[Output], waited_s: float) -> bool:
        """Tell whether Kafka confirmed them all."""
        if not (publisher := self._publisher):
            return False
        started_s = time.monotonic()
        try:
            await detached(publisher.publish_all, outputs)
        except UnavailableError as error:
            self._publisher, self.batch_bytes = None, _LEAST_BATCH_BYTES
            self._note(str(error))
            await detached(publisher.close)
            return False
        self._error = ""
        self._adapt(sum(len(output.value) for output in outputs), time.monotonic() - started_s)
        for output in outputs:
            metrics.RECORDS_OUT.labels(output.topic.name).inc()
        return True

    def _adapt(self, sent_bytes: int, took_s: float) -> None:
        if took_s > _QUICK_S:
            self.batch_bytes = max(_LEAST_BATCH_BYTES, self.batch_bytes // 2)
        elif sent_bytes >= self.batch_bytes // 2:
            self.batch_bytes = min(_MOST_BATCH_BYTES, self.batch_bytes * 2)

    def _note(self, trouble: str) -> None:
        metrics.KAFKA_UP.set(0)
        if trouble != self._error:
            log.warning("Kafka takes nothing, so records go to the spool", reason=trouble)
        self._error = trouble
