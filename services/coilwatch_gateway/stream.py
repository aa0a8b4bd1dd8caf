"""The gRPC input: a stream of requests, each answered in order once it is safe or refused."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from ipaddress import ip_address
from itertools import count

import grpc
from google.protobuf.message import DecodeError

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import add_GatewayServiceServicer_to_server
from coilwatch.serving.address import Address
from coilwatch.serving.health import Health
from coilwatch.serving.rpc import serve_rpc
from coilwatch_gateway.gate import Gate, Input
from coilwatch_gateway.intake import asset_of, unpack
from coilwatch_gateway.outbox import SpoolFullError

_UNANSWERED = 32
"""For each stream. Beyond it nothing more is read, which pushes back on the sender."""

_Answer = tuple[asyncio.Future[None] | None, str]
"""What to wait for, and the refusal."""


def check_closed(listen: Address) -> None:
    """Refuse an address that other machines can reach."""
    try:
        is_loopback = ip_address(listen.host).is_loopback
    except ValueError:
        is_loopback = listen.host == "localhost"
    if not is_loopback:
        raise BadInputError(
            f"--listen {listen} is not a loopback address, and the gateway authenticates no "
            "sender: anyone who reaches it could write any asset's data. Pass --open-to-anyone "
            "if the network keeps others out."
        )


async def serve_streams(gate: Gate, listen: Address, health: Health, stop: asyncio.Event) -> None:
    name = pb.DESCRIPTOR.services_by_name["GatewayService"].full_name
    register = partial(add_GatewayServiceServicer_to_server, _Servicer(gate))
    await serve_rpc(name, register, listen, health, stop)


class _Servicer:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def Push(
        self,
        requests: AsyncIterator[pb.PushRequest],
        context: "grpc.aio.ServicerContext[pb.PushRequest, pb.PushResponse]",
    ) -> AsyncIterator[pb.PushResponse]:
        answers: asyncio.Queue[_Answer | Exception | None] = asyncio.Queue(_UNANSWERED)
        reading = asyncio.create_task(self._read(requests, answers))
        try:
            for number in count():
                match await answers.get():
                    case (safe, refusal):
                        if safe:
                            await safe
                        yield pb.PushResponse(request=number, refusal=refusal)
                    case SpoolFullError() as error:
                        await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, str(error))
                    case DecodeError():
                        complaint = f"request {number} is not a protobuf PushRequest"
                        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, complaint)
                    case Exception() as error:
                        raise error
                    case None:
                        return
        finally:
            reading.cancel()

    async def _read(
        self,
        requests: AsyncIterator[pb.PushRequest],
        answers: asyncio.Queue[_Answer | Exception | None],
    ) -> None:
        try:
            async for request in requests:
                await answers.put(await self._take(request))
        except Exception as error:
            await answers.put(error)
        else:
            await answers.put(None)

    async def _take(self, request: pb.PushRequest) -> _Answer:
        try:
            return await self._gate.offer(Input.GRPC, [unpack(request)]), ""
        except BadInputError as error:
            self._gate.refuse(
                Input.GRPC, asset_of(request), request.SerializeToString(), str(error)
            )
            return None, str(error)
