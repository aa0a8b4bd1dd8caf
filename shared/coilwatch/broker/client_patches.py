"""Every change that we make to the Kafka libraries, and every use of their private parts.

`apply_patches` refuses a library that lacks a part named here. aiokafka and kafka-python are
patched in place; Faust, which has hooks, is subclassed in `coilwatch.stream.faust_adapter`.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import kafka.errors
from aiokafka import AIOKafkaClient, AIOKafkaConsumer, OffsetAndMetadata, TopicPartition, conn
from aiokafka.conn import AIOKafkaConnection
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaConnectionError, NodeNotReadyError
from aiokafka.producer.sender import Sender
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from kafka.consumer.fetcher import Fetcher
from kafka.net.manager import KafkaConnectionManager

from coilwatch.broker.checked_batches import CheckedBatches
from coilwatch.errors import UnavailableError

_CONNECT_S = 5.0
_METADATA_S = 3.0
_SUSPECT_AFTER_S = 2.0
_UNREAD_BYTES = 2**23

_silent_until: dict[tuple[str, int], float] = {}
"""By address: the monotonic time before which a broker that did not answer is not tried again."""


@cache
def apply_patches() -> None:
    for owner, name, patch, attributes in _PATCHES:
        require(owner, name)
        for attribute in attributes:
            require_attribute(owner, attribute)
        setattr(owner, name, patch(getattr(owner, name)))
    require_attribute(AIOKafkaConsumer, "_coordinator")


def require(owner: Any, method: str) -> None:
    if not hasattr(owner, method):
        raise _unfit(owner, method)


def require_attribute(owner: type, attribute: str) -> None:
    """Check that the class's constructor sets an attribute."""
    if attribute not in vars(owner)["__init__"].__code__.co_names:
        raise _unfit(owner, attribute)


def _unfit(owner: Any, name: str) -> UnavailableError:
    module = getattr(owner, "__module__", "aiokafka")
    return UnavailableError(
        f"{module} has no {owner.__name__}.{name}, which Coilwatch relies on. "
        "Install the library's version in constraints.txt."
    )


async def committed_offsets(
    consumer: AIOKafkaConsumer, partitions: Sequence[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    """Return the group's offsets with their metadata, which `committed()` drops."""
    found = await consumer._coordinator.fetch_committed_offsets(partitions)
    return {place: at for place, at in found.items() if at.offset >= 0}


def _pass_over_empty_markers(_: Any) -> Any:
    """Compaction may keep a transaction marker's batch, empty. Both clients then raise."""

    def contains_abort_marker(_: object, batch: Any) -> bool:
        marker = next(batch, None) if batch.is_control_batch else None
        return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)

    return contains_abort_marker


def _connect_briefly(connect: Any) -> Any:
    """A client opens one connection at a time, so a hung broker would hold up all the others."""

    async def patched(self: Any) -> Any:
        address = self.host, self.port
        if time.monotonic() < _silent_until.get(address, 0):
            await asyncio.sleep(0.1)
            raise TimeoutError
        try:
            return await asyncio.wait_for(connect(self), _CONNECT_S)
        except TimeoutError:
            _silent_until[address] = time.monotonic() + _CONNECT_S
            self.close()
            raise

    return patched


def _ask_for_metadata_briefly(send: Any) -> Any:
    """Any broker can answer, and only the answer tells that another broker is hung."""

    def patched(self: Any, request: Any, **options: Any) -> Any:
        answer = send(self, request, **options)
        is_metadata = isinstance(request, MetadataRequest)
        return asyncio.wait_for(answer, _METADATA_S) if is_metadata else answer

    return patched


def _refuse_when_closing(send: Any) -> Any:
    """On a socket that was just reset uvloop raises `RuntimeError`, which ends aiokafka's tasks."""

    def patched(self: Any, request: Any, **options: Any) -> Any:
        if self._writer is not None and self._writer.is_closing():
            self.close(reason=conn.CloseReason.CONNECTION_BROKEN)
        return send(self, request, **options)

    return patched


def _leave_fenced_brokers(send: Any) -> Any:
    """End a slow request once the cluster has dropped its broker, and retry any broken one.

    A short timeout would also end large requests on a slow link. A write ends when any broker is
    dropped, since its leader may be waiting on that one to verify the transaction. A closed
    connection ends aiokafka's transactional producer for good, unless it is told "not ready".
    """

    async def patched(self: Any, node_id: int, request: Any, **options: Any) -> Any:
        loop = asyncio.get_running_loop()
        timer = loop.call_later(_SUSPECT_AFTER_S, lambda: look())
        needed = _brokers(self) if isinstance(request, ProduceRequest) else {node_id}

        def look() -> None:
            nonlocal timer
            timer = loop.call_later(1, look)
            if needed <= _brokers(self):
                self.force_metadata_update()
                return
            for connection in [c for (node, _), c in self._conns.items() if node == node_id]:
                connection.close()

        try:
            return await send(self, node_id, request, **options)
        except KafkaConnectionError as error:
            raise NodeNotReadyError(str(error)) from error
        finally:
            timer.cancel()

    return patched


def _forget_fenced_coordinators(find: Any) -> Any:
    """aiokafka looks for another transaction coordinator only if the old one tells it to."""

    async def patched(self: Any, kind: int, key: str) -> Any:
        if kind in self._coordinators and self._coordinators[kind] not in _brokers(self.client):
            del self._coordinators[kind]
        return await find(self, kind, key)

    return patched


def _brokers(client: AIOKafkaClient) -> set[int]:
    return {broker.nodeId for broker in client.cluster.brokers()}


def _bootstrap_past_hung_brokers(get_connection: Any) -> Any:
    """kafka-python picks a bootstrap server at random, and lets it use up the whole timeout."""

    def patched(self: Any, node_id: object, timeout_ms: float | None = None, **options: Any) -> Any:
        servers = {broker.node_id for broker in self.cluster.bootstrap_brokers()}
        if node_id in servers and servers - {node_id} - self._backoff.keys():
            if node_id in self._backoff:
                raise kafka.errors.NodeNotReadyError(node_id)
            timeout_ms = _CONNECT_S * 1000
        return get_connection(self, node_id, timeout_ms, **options)

    return patched


_PATCHES: tuple[tuple[Any, str, Callable[[Any], Any], tuple[str, ...]], ...] = (
    (PartitionRecords, "_contains_abort_marker", _pass_over_empty_markers, ()),
    (Fetcher.PartitionRecords, "_contains_abort_marker", _pass_over_empty_markers, ()),
    (fetcher, "MemoryRecords", lambda _: CheckedBatches, ()),
    # At its own 64 kB, it stops and starts reading the socket many times in each fetch.
    (conn, "READER_LIMIT", lambda _: _UNREAD_BYTES, ()),
    (AIOKafkaConnection, "connect", _connect_briefly, ()),
    (AIOKafkaConnection, "send", _ask_for_metadata_briefly, ()),
    (AIOKafkaConnection, "send", _refuse_when_closing, ("_writer",)),
    (AIOKafkaClient, "send", _leave_fenced_brokers, ("_conns",)),
    (Sender, "_find_coordinator", _forget_fenced_coordinators, ("_coordinators",)),
    (KafkaConnectionManager, "get_connection", _bootstrap_past_hung_brokers, ("_backoff",)),
)
"""The class or module, a name in it, its patch, and the private attributes that the patch uses."""
