"""The gRPC input: a stream of requests, each answered in order once it is safe or refused."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import grpc
from google.protobuf.message import DecodeError

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import add_GatewayServiceServicer_to_server
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.serving.health import Health
from coilwatch.serving.rpc import serve_rpc
from coilwatch_gateway.authorization import Senders
from coilwatch_gateway.forwarding.outbox import SpoolFullError
from coilwatch_gateway.ingest import Ingest
from coilwatch_gateway.intake import InputName
from coilwatch_gateway.validation import asset_of

_UNANSWERED = 32
"""For each stream. Beyond it nothing more is read, which pushes back on the sender."""

_Answer = tuple[asyncio.Future[None] | None, str, str]
"""What to wait for, the refusal and the warning."""


@dataclass(frozen=True)
class GrpcSettings:
    listen: Address
    tls: Tls | None
    senders: Senders


async def serve_streams(
    ingest: Ingest, settings: GrpcSettings, health: Health, stop: asyncio.Event
) -> None:
    name = pb.DESCRIPTOR.services_by_name["GatewayService"].full_name
    register = partial(add_GatewayServiceServicer_to_server, _GatewayServicer(ingest, settings))
    await serve_rpc(name, register, settings.listen, health, stop, settings.tls)


class _GatewayServicer:
    def __init__(self, ingest: Ingest, settings: GrpcSettings) -> None:
        self._ingest = ingest
        self._settings = settings

    async def Push(
        self,
        requests: AsyncIterator[pb.PushRequest],
        context: "grpc.aio.ServicerContext[pb.PushRequest, pb.PushResponse]",
    ) -> AsyncIterator[pb.PushResponse]:
        answers: asyncio.Queue[_Answer | Exception | None] = asyncio.Queue(_UNANSWERED)
        names = context.auth_context().get("x509_common_name", [b""])
        sender = next(iter(names)).decode(errors="replace")
        reading = asyncio.create_task(self._read(sender, requests, answers))
        try:
            for number in count():
                match await answers.get():
                    case (safe, refusal, warning):
                        if safe:
                            await safe
                        yield pb.PushResponse(request=number, refusal=refusal, warning=warning)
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
        sender: str,
        requests: AsyncIterator[pb.PushRequest],
        answers: asyncio.Queue[_Answer | Exception | None],
    ) -> None:
        first_asset, shared = "", False
        try:
            async for request in requests:
                first_asset = first_asset or asset_of(request)
                shared = shared or asset_of(request) not in ("", first_asset)
                await answers.put(await self._take(sender, request, shared))
        except Exception as error:
            await answers.put(error)
        else:
            await answers.put(None)

    async def _take(self, sender: str, request: pb.PushRequest, shared: bool) -> _Answer:
        asset = asset_of(request)
        if self._settings.tls and (refusal := self._settings.senders.refusal(sender, asset)):
            # Its content is not kept: a replay of the dead letters must not let it in.
            await self._ingest.refuse(InputName.GRPC, asset, b"", refusal)
            return None, refusal, ""
        admission = self._ingest.intake.admit_request(request, time.time_ns(), shared)
        safe = await self._ingest.submit(InputName.GRPC, admission)
        return safe, admission.refusal, admission.warning
