"""A gRPC server with health and reflection, and a channel to one."""

import asyncio
from collections.abc import Callable

import grpc
import structlog
from grpc_health.v1 import health as grpc_health
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from coilwatch.serving.address import Address
from coilwatch.serving.health import Health

MAX_MESSAGE_BYTES = 32 * 2**20

_DRAIN_S = 5.0
_SERVER_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise a second server shares a port that is in use, and takes half the calls.
    ("grpc.so_reuseport", 0),
)
CHANNEL_OPTIONS = (
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.enable_http_proxy", 0),
)

log = structlog.get_logger()


async def serve_rpc(
    name: str,
    register: Callable[[grpc.aio.Server], None],
    address: Address,
    health: Health,
    stop: asyncio.Event,
) -> None:
    server = grpc.aio.server(options=_SERVER_OPTIONS)
    register(server)
    status = grpc_health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    names = [name, grpc_health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    try:
        server.add_insecure_port(str(address))
    except RuntimeError as error:
        raise address.taken() from error
    await server.start()
    health.ready = lambda: not stop.is_set()
    log.info("listening", address=str(address))
    await stop.wait()
    await status.enter_graceful_shutdown()
    await server.stop(_DRAIN_S)
