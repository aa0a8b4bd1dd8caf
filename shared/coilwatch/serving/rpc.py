"""A gRPC server with health and reflection, and a channel to one."""

import asyncio
from collections.abc import Callable

import grpc
import structlog
from grpc_health.v1 import health as grpc_health
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.serving.health import Health

MAX_MESSAGE_BYTES = 32 * 2**20

_DRAIN_S = 5.0
_SERVER_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise a second server shares a port that is in use, and takes half the calls.
    ("grpc.so_reuseport", 0),
    # A client looks the name up again only when a connection ends, and so finds new replicas.
    # Calls and streams that are under way go on.
    ("grpc.max_connection_age_ms", 30_000),
    # By default a client that pings more often than every 5 minutes is dropped with "Too many
    # pings". Senders behind a NAT or a cellular line must ping sooner.
    ("grpc.http2.max_ping_strikes", 0),
    # Ends the streams of a sender that lost power or its line, which says no goodbye.
    ("grpc.keepalive_time_ms", 300_000),
)
CHANNEL_OPTIONS = (
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # By default 30 s, by when a model whose replica has moved would count as absent.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.enable_http_proxy", 0),
)

log = structlog.get_logger()


def open_channel(target: str, tls: Tls | None) -> grpc.Channel:
    if tls is None:
        return grpc.insecure_channel(target, CHANNEL_OPTIONS)
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(*_pem(tls)), CHANNEL_OPTIONS)


def open_async_channel(target: str, tls: Tls | None) -> grpc.aio.Channel:
    if tls is None:
        return grpc.aio.insecure_channel(target, CHANNEL_OPTIONS)
    credentials = grpc.ssl_channel_credentials(*_pem(tls))
    return grpc.aio.secure_channel(target, credentials, CHANNEL_OPTIONS)


async def serve_rpc(
    name: str,
    register: Callable[[grpc.aio.Server], None],
    address: Address,
    health: Health,
    stop: asyncio.Event,
    tls: Tls | None = None,
) -> None:
    server = grpc.aio.server(options=_SERVER_OPTIONS)
    register(server)
    status = grpc_health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    names = [name, grpc_health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    try:
        if tls:
            ca, key, certificate = _pem(tls)
            credentials = grpc.ssl_server_credentials([(key, certificate)], ca, True)
            server.add_secure_port(str(address), credentials)
        else:
            server.add_insecure_port(str(address))
    except RuntimeError as error:
        raise address.taken() from error
    await server.start()
    health.ready = lambda: not stop.is_set()
    log.info("listening", address=str(address), mutual_tls=bool(tls))
    await stop.wait()
    await status.enter_graceful_shutdown()
    await server.stop(_DRAIN_S)


def _pem(tls: Tls) -> tuple[bytes, bytes, bytes]:
    """Return the authority, the key and the certificate. Mutual TLS needs all three."""
    assert tls.ca
    assert tls.certificate
    key = tls.key or tls.certificate
    return tls.ca.read_bytes(), key.read_bytes(), tls.certificate.read_bytes()
