"""Publishes records outside a transaction, with kafka-python."""

import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import suppress

from kafka import KafkaProducer
from kafka.errors import KafkaError

from coilwatch.broker.client_patches import apply_patches
from coilwatch.broker.cluster import CONNECT_TIMEOUT_MS, Cluster
from coilwatch.errors import UnavailableError
from coilwatch.schema.records import Output
from coilwatch.schema.topics import MAX_RECORD_BYTES

_LONGEST_WAIT_S = 60
"""Well past the delivery timeout, so it ends a wait only if the client itself has stuck."""


class Publisher:
    def __init__(self, cluster: Cluster) -> None:
        apply_patches()
        self._cluster = cluster
        try:
            self._producer = KafkaProducer(
                **cluster.connection,
                acks="all",
                enable_idempotence=True,
                allow_auto_create_topics=False,
                max_request_size=MAX_RECORD_BYTES,
                batch_size=2**20,
                # A request costs as much as several records. `publish_all` does not wait for it.
                linger_ms=20,
                bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
                max_block_ms=CONNECT_TIMEOUT_MS,
                request_timeout_ms=10_000,
                delivery_timeout_ms=15_000,
                reconnect_backoff_max_ms=2_000,
                metrics_enabled=False,
            )
        except KafkaError as error:
            raise cluster.unreachable() from error

    def publish(self, output: Output) -> Future[None]:
        """Return a future that ends once every in-sync replica has the record."""
        confirmed: Future[None] = Future()
        confirmed.set_running_or_notify_cancel()

        def fail(error: Exception) -> None:
            brokers = self._cluster.brokers
            confirmed.set_exception(UnavailableError(f"Kafka at {brokers} took no record: {error}"))

        try:
            topic = self._cluster.name(output.topic)
            sent = self._producer.send(topic, output.value, output.key, partition=output.partition)
        except KafkaError as error:
            fail(error)
        else:
            sent.add_callback(lambda _: confirmed.set_result(None)).add_errback(fail)
        return confirmed

    def publish_all(self, outputs: Iterable[Output]) -> None:
        """Return once Kafka has them all. After a failure it may have any of them."""
        sent = []
        for output in outputs:
            sent.append(self.publish(output))
            if sent[-1].done() and sent[-1].exception():
                break
        deadline_s = time.monotonic() + _LONGEST_WAIT_S
        with suppress(KafkaError):
            self._producer.flush(_LONGEST_WAIT_S)
        ended, stuck = wait(sent, deadline_s - time.monotonic())
        for confirmed in ended:
            confirmed.result()
        if stuck:
            raise self._cluster.unreachable()

    def close(self) -> None:
        # Whoever needs a record confirmed has waited for its future.
        with suppress(KafkaError):
            self._producer.close(timeout=1)
