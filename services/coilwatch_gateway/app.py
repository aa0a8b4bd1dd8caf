"""The gateway service: a gRPC stream in, the samples topic out."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial
from itertools import count

import grpc

from coilwatch.broker.admin import check_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.broker.publisher import Publisher
from coilwatch.errors import UnavailableError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import add_GatewayServiceServicer_to_server
from coilwatch.serving import metrics
from coilwatch.serving.address import Address
from coilwatch.serving.health import Health
from coilwatch.serving.rpc import serve_rpc
from coilwatch.topics import SAMPLES
from coilwatch_gateway.intake import admit

_UNANSWERED = 32
"""For each stream. Beyond it nothing more is read, which pushes back on the sender."""

_Pending = asyncio.Queue[tuple[asyncio.Future[None], str, str] | None]


class _Servicer:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher

    async def Push(
        self,
        requests: AsyncIterator[pb.PushRequest],
        context: "grpc.aio.ServicerContext[pb.PushRequest, pb.PushResponse]",
    ) -> AsyncIterator[pb.PushResponse]:
        pending: _Pending = asyncio.Queue(_UNANSWERED)
        reading = asyncio.create_task(self._read(requests, pending))
        try:
            for number in count():
                if (entry := await pending.get()) is None:
                    await reading
                    return
                confirmed, topic, refusal = entry
                await confirmed
                metrics.RECORDS_OUT.labels(topic).inc()
                metrics.DEAD_LETTERS.inc(bool(refusal))
                yield pb.PushResponse(request=number, refusal=refusal)
        except UnavailableError as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        finally:
            reading.cancel()

    async def _read(self, requests: AsyncIterator[pb.PushRequest], pending: _Pending) -> None:
        try:
            async for request in requests:
                metrics.RECORDS_IN.labels(SAMPLES.name).inc()
                output, refusal = admit(request, time.time_ns())
                sent = await asyncio.to_thread(self._publisher.publish, output)
                await pending.put((asyncio.wrap_future(sent), output.topic.name, refusal))
        except Exception:
            await pending.put(None)
            raise
        await pending.put(None)


async def serve(cluster: Cluster, listen: Address, health: Health, stop: asyncio.Event) -> None:
    await asyncio.to_thread(check_topics, cluster)
    with closing(Publisher(cluster)) as publisher:
        name = pb.DESCRIPTOR.services_by_name["GatewayService"].full_name
        register = partial(add_GatewayServiceServicer_to_server, _Servicer(publisher))
        await serve_rpc(name, register, listen, health, stop)
