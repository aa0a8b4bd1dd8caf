"""Sends recordings as a live asset would have: to the topics directly, or through a gateway."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing

import grpc

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.serving.rpc import open_channel
from coilwatch.signals.captures import Block, Capture
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import BLOCK_S, Recording
from coilwatch.storage.topic_store import TopicStore
from coilwatch_gateway.validation import sample_record

_UNCONFIRMED_BLOCKS, _UNCONFIRMED_READINGS = 32, 256
"""Kafka takes about 20 ms to confirm them, however many they are."""

Plan = list[tuple[Recording, Capture]]


def plan_replay(
    recordings: Sequence[Recording], asset: str, now_ns: int, fast: bool, backfill: bool = False
) -> Plan:
    """Give each recording a capture, one after another: from now, or when fast, ending now."""
    durations_ns = [recording.capture(asset).duration_ns for recording in recordings]
    origin_ns = now_ns - sum(durations_ns) if fast else now_ns
    plan = []
    for recording, duration_ns in zip(recordings, durations_ns, strict=True):
        plan.append((recording, recording.capture(asset, origin_ns, backfill)))
        origin_ns += duration_ns
    return plan


def paced_blocks(plan: Plan, block_s: float = BLOCK_S) -> Iterator[Block]:
    """Yield each block once the time of its last sample has come."""
    for recording, capture in plan:
        for end_s, block in recording.blocks(capture, block_s):
            time.sleep(max(0.0, capture.origin_ns / 1e9 + end_s - time.time()))
            yield block


def send_to_store(blocks: Iterable[Block | Reading], store: TopicStore) -> None:
    store.partitions()
    unconfirmed: deque[Future[None]] = deque()
    with closing(store.publisher()) as publisher:
        for block in blocks:
            unconfirmed.append(publisher.publish(sample_record(block)))
            most = _UNCONFIRMED_READINGS if isinstance(block, Reading) else _UNCONFIRMED_BLOCKS
            while len(unconfirmed) > most:
                unconfirmed.popleft().result()
        for confirmation in unconfirmed:
            confirmation.result()


def send_to_gateway(
    blocks: Iterable[Block | Reading], gateway: Address, tls: Tls | None = None
) -> None:
    unreadable: list[BadInputError] = []

    def requests() -> Iterator[PushRequest]:
        # gRPC draws on this from a thread of its own, where it would log and hide the cause.
        try:
            yield from map(protobuf.write_request, blocks)
        except BadInputError as error:
            unreadable.append(error)

    with open_channel(str(gateway), tls) as channel:
        try:
            for response in GatewayServiceStub(channel).Push(requests()):
                if response.refusal:
                    raise BadInputError(f"the gateway refused a block: {response.refusal}")
        except grpc.RpcError as error:
            # A failed handshake shows only as a closed socket.
            is_shut = error.code() is grpc.StatusCode.UNAVAILABLE
            advice = ". Check that it runs, and that both sides agree on --tls-cert and --tls-ca."
            raise UnavailableError(
                f"the gateway at {gateway} failed: {error.details()}{advice if is_shut else ''}"
            ) from error
    if unreadable:
        raise unreadable[0]
