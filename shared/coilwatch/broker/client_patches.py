"""Every change that we make to the Kafka libraries, and every use of their private parts.

`apply_patches` refuses a library that lacks a part named here. aiokafka and kafka-python are
patched in place; Faust, which has hooks, is subclassed in `coilwatch.stream.faust_adapter`.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, OffsetAndMetadata, TopicPartition
from aiokafka.conn import AIOKafkaConnection
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaConnectionError, NodeNotReadyError
from aiokafka.producer.sender import Sender
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from kafka.consumer.fetcher import Fetcher

from coilwatch.errors import UnavailableError

_CONNECT_S = 5.0
_METADATA_S = 3.0
_SUSPECT_AFTER_S = 2.0

_silent_until: dict[tuple[str, int], float] = {}
"""By address: the monotonic time before which a broker that did not answer is not tried again."""


@cache
def apply_patches() -> None:
    for library, owner, name, patch, attributes in _PATCHES:
        require(library, owner, name)
        for attribute in attributes:
            require_attribute(library, owner, attribute)
        setattr(owner, name, patch(getattr(owner, name)))
    require_attribute("aiokafka", AIOKafkaConsumer, "_coordinator")


def require(library: str, owner: type, method: str) -> None:
    if not hasattr(owner, method):
        raise _unfit(library, owner, method)


def require_attribute(library: str, owner: type, attribute: str) -> None:
    """Check that the class's constructor sets an attribute."""
    if attribute not in vars(owner)["__init__"].__code__.co_names:
        raise _unfit(library, owner, attribute)


def _unfit(library: str, owner: type, name: str) -> UnavailableError:
    return UnavailableError(
        f"{library} {version(library)} has no {owner.__name__}.{name}, which Coilwatch relies on. "
        "Install the version in constraints.txt."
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


def _leave_fenced_brokers(send: Any) -> Any:
    """End a slow request once the cluster has dropped its broker, and retry any broken one.

    A short timeout would also end large requests on a slow link. A closed connection ends
    aiokafka's transactional producer for good, unless it is told that the node is not ready.
    """

    async def patched(self: Any, node_id: int, request: Any, **options: Any) -> Any:
        loop = asyncio.get_running_loop()
        timer = loop.call_later(_SUSPECT_AFTER_S, lambda: look())

        def look() -> None:
            nonlocal timer
            timer = loop.call_later(1, look)
            if _is_in_cluster(self, node_id):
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
        if kind in self._coordinators and not _is_in_cluster(self.client, self._coordinators[kind]):
            del self._coordinators[kind]
        return await find(self, kind, key)

    return patched


def _is_in_cluster(client: AIOKafkaClient, node_id: int) -> bool:
    return any(broker.nodeId == node_id for broker in client.cluster.brokers())


_PATCHES: tuple[tuple[str, type, str, Callable[[Any], Any], tuple[str, ...]], ...] = (
    ("aiokafka", PartitionRecords, "_contains_abort_marker", _pass_over_empty_markers, ()),
    (
        "kafka-python",
        Fetcher.PartitionRecords,
        "_contains_abort_marker",
        _pass_over_empty_markers,
        (),
    ),
    ("aiokafka", AIOKafkaConnection, "connect", _connect_briefly, ()),
    ("aiokafka", AIOKafkaConnection, "send", _ask_for_metadata_briefly, ()),
    ("aiokafka", AIOKafkaClient, "send", _leave_fenced_brokers, ("_conns",)),
    ("aiokafka", Sender, "_find_coordinator", _forget_fenced_coordinators, ("_coordinators",)),
)
"""The library, the class, the method, its patch, and the private attributes that the patch uses."""
