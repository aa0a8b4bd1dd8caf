"""Says why Kafka could not be used. The clients retry a failed handshake, and then time out."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socket import create_connection

import aiokafka.errors
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.conn import create_conn
from kafka import errors

from coilwatch.broker.cluster import CONNECT_TIMEOUT_MS, Cluster
from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address

_PROBE_S = 2.0
_STOP_S = 2.0


class DeniedError(UnavailableError):
    """Kafka's ACLs do not allow it."""


@contextmanager
def explained(cluster: Cluster) -> Iterator[None]:
    """Turn kafka-python's errors into ours."""
    kafka = f"Kafka at {cluster.brokers}"
    try:
        yield
    except (errors.KafkaTimeoutError, errors.KafkaConnectionError) as error:
        raise _why_silent(cluster) from error
    except errors.AuthorizationError as error:
        raise DeniedError(
            f"{kafka} does not allow this user that: {type(error).__name__}. Check its ACLs."
        ) from error
    except errors.KafkaError as error:
        raise UnavailableError(f"{kafka} refused: {error}") from error


async def stop_soon(client: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    """Give up after a moment: while Kafka is away, a producer would try to flush for ever."""
    await asyncio.wait([asyncio.gather(client.stop(), return_exceptions=True)], timeout=_STOP_S)


def _why_silent(cluster: Cluster) -> Exception:
    for server in cluster.servers:
        try:
            _greet(address := Address.parse(server), cluster.tls)
            if cluster.login:
                asyncio.run(_sign_in(address, cluster))
        except aiokafka.errors.KafkaError as error:
            return BadInputError(
                f"Kafka at {server} refused the login: {type(error).__name__}. Check "
                "--kafka-username, its password and --kafka-mechanism."
            )
        except ssl.SSLCertVerificationError as error:
            return BadInputError(
                f"the certificate of Kafka at {server} is not trusted: {error.verify_message}. "
                "Check --kafka-ca, and the name in --brokers."
            )
        except (ssl.SSLError, ConnectionResetError, BrokenPipeError) as error:
            return BadInputError(
                f"TLS with Kafka at {server} failed: {getattr(error, 'reason', None) or error}. "
                "Check that this port speaks TLS, and that it trusts --kafka-cert."
            )
        except OSError:
            continue
        return UnavailableError(
            f"{server} takes connections, but Kafka does not answer there. It may be starting, "
            "advertise an address that cannot be reached, or want --kafka-tls or --kafka-username."
        )
    return cluster.unreachable()


def _greet(address: Address, tls: ssl.SSLContext | None) -> None:
    with create_connection((address.host, address.port), _PROBE_S) as plain:
        if tls:
            secured = tls.wrap_socket(plain, server_hostname=address.host)
            # Under TLS 1.3 a server refuses our certificate only after the handshake has ended.
            with secured, suppress(TimeoutError):
                secured.recv(1)


async def _sign_in(address: Address, cluster: Cluster) -> None:
    """aiokafka, unlike kafka-python, raises what it met."""
    settings = {k: v for k, v in cluster.connection.items() if k != "bootstrap_servers"}
    with suppress(aiokafka.errors.KafkaConnectionError, TimeoutError):
        timeout = {"request_timeout_ms": CONNECT_TIMEOUT_MS}
        await (await create_conn(address.host, address.port, **settings | timeout)).close()
