"""A read-only OPC UA server."""

import asyncio
import logging
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import structlog
from asyncua import Server, ua

from coilwatch_console.scada import opcua_security as security
from coilwatch_console.scada.opcua_nodes import NAMESPACE, PointNodes
from coilwatch_console.scada.settings import OpcUaSettings
from coilwatch_console.scada.values import is_loaded
from coilwatch_console.store.read_model import ReadModel

_SIGNED_AND_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_REFRESH_S = 0.5
_LARGEST_MESSAGE_BYTES = 16 * 2**20
_MOST_CLIENTS = 64

log = structlog.get_logger()


async def serve_opcua(view: ReadModel, settings: OpcUaSettings, folder: Path) -> None:
    """Serve until cancelled.

    It listens only once every asset has its nodes: a client does not ask twice for one that it
    was told does not exist.
    """
    # It logs each node that it adds, each request, and a traceback for a port that is taken.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    server = await _configured(settings, folder)
    nodes = PointNodes(server, await server.register_namespace(NAMESPACE))
    while not is_loaded(view):
        await asyncio.sleep(_REFRESH_S)
    await nodes.refresh(view, datetime.now(UTC))
    try:
        await server.start()
    except OSError as error:
        raise settings.address.taken("--opcua-listen") from error
    log.info("serving OPC UA", url=server.endpoint.geturl(), encrypted=bool(settings.clients))
    try:
        while True:
            await asyncio.sleep(_REFRESH_S)
            await nodes.refresh(view, datetime.now(UTC))
    finally:
        await server.stop()


async def _configured(settings: OpcUaSettings, folder: Path) -> Server:
    core = security.ClosedServer(security.TrustedClients(settings.clients))
    core.max_connections = _MOST_CLIENTS
    server, uri = Server(core), security.default_uri()
    if settings.clients:
        own = settings.certificate
        files = (own, settings.key or own) if own else None
        files = files or security.make_identity(folder, settings.address.host)
        core.certificate, core.private_key, uri = security.read_identity(*files)
    policies = _SIGNED_AND_ENCRYPTED if settings.clients else [ua.SecurityPolicyType.NoSecurity]
    server.set_security_policy(policies, security.ReadOnlyRules())
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.set_endpoint(f"opc.tcp://{settings.address}/")
    server.name = server.manufacturer_name = "Coilwatch"
    server.product_uri, server.application_type = NAMESPACE, ua.ApplicationType.Server
    server.limits.max_message_size = _LARGEST_MESSAGE_BYTES
    server.limits.max_chunk_count = _LARGEST_MESSAGE_BYTES // server.limits.max_recv_buffer + 1
    await server.init()
    await server.set_application_uri(uri)
    names = NAMESPACE, server.name, server.name
    await server.set_build_info(*names, version("coilwatch"), "", datetime.now(UTC))
    return server
