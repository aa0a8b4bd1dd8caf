"""Who may read the OPC UA server, and the certificate by which it proves itself."""

import secrets
import socket
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import structlog
from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto import cert_gen, uacrypto
from asyncua.crypto.permission_rules import USER_TYPES, SimpleRoleRuleset, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.user_managers import UserManager
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from coilwatch.errors import BadInputError
from coilwatch_console.scada.stored_files import store_file

OWN_CERTIFICATE, OWN_KEY = "opcua-server.der", "opcua-server.key"

_VALID_DAYS = 3650
_CHANGING = (
    ua.ObjectIds.WriteRequest_Encoding_DefaultBinary,
    ua.ObjectIds.CallRequest_Encoding_DefaultBinary,
)
_READING = frozenset(
    ua.NodeId(ua.Int32(request)) for request in USER_TYPES if request not in _CHANGING
)

log = structlog.get_logger()


class ReadOnlyRules(SimpleRoleRuleset):
    def __init__(self) -> None:
        """The roles' usual rights are not needed."""

    def check_validity(self, user: User, action_type_id: ua.NodeId, body: object) -> bool:
        return user.role is UserRole.User and action_type_id in _READING


class TrustedClients(UserManager):
    """Admits a client by the certificate of its secure channel, whose key it has proved to hold.

    asyncua opens a channel without security even if no endpoint offers one, so that clients can
    ask for the endpoints. Such a channel has no certificate, and gets no session here.
    """

    def __init__(self, path: Path | None) -> None:
        """With no path, admit everyone. The path is read for each session."""
        self._path = path
        if path:
            read_certificates(path)

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if self._path is None:
            return User(UserRole.User)
        if not (client := uacrypto.x509_from_der(certificate)):
            log.warning("refused an OPC UA client that does not sign and encrypt")
            return None
        try:
            if any(_vouches_for(trusted, client) for trusted in read_certificates(self._path)):
                return User(UserRole.User)
        except BadInputError as error:
            log.error("refused an OPC UA client", reason=str(error))
            return None
        log.warning(
            "refused an OPC UA client: its certificate has expired, or is not in --opcua-clients",
            subject=client.subject.rfc4514_string()[:200],
            sha256=client.fingerprint(hashes.SHA256()).hex(),
        )
        return None


class ClosedServer(InternalServer):
    """asyncua's server core, less two things that it allows to a client with no session."""

    def register_external_session(self, session: InternalSession) -> None:
        """asyncua counts its tokens up, and a session's token is enough to take it over."""
        session.auth_token = ua.ByteStringNodeId(ua.ByteString(secrets.token_bytes(32)))
        super().register_external_session(session)

    def register_server(self, server: Any, conf: Any = None) -> None:
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)


def read_certificates(path: Path) -> list[x509.Certificate]:
    """Read a file of certificates, as PEM or DER, or each such file in a folder."""
    found: list[x509.Certificate] = []
    try:
        for file in filter(Path.is_file, path.iterdir()) if path.is_dir() else [path]:
            content = file.read_bytes()
            with suppress(ValueError):
                is_pem = b"-----BEGIN" in content
                load = x509.load_pem_x509_certificates if is_pem else _load_der
                found += load(content)
    except OSError as error:
        raise BadInputError(f"{error.filename} cannot be read: {error.strerror}") from error
    if not (found or path.is_dir()):
        raise BadInputError(f"{path} holds no certificate, as PEM or DER")
    return found


def read_identity(certificate: Path, key: Path) -> tuple[x509.Certificate, RSAPrivateKey, str]:
    """Return the server's certificate, its key, and the application URI that it names."""
    if not certificate.is_file():
        raise BadInputError(f"--opcua-cert {certificate} is no file")
    own = read_certificates(certificate)[0]
    try:
        private = serialization.load_pem_private_key(key.read_bytes(), None)
    except (OSError, ValueError, TypeError) as error:
        raise BadInputError(f"{key} holds no readable PEM key without a passphrase") from error
    if not isinstance(private, RSAPrivateKey) or private.public_key() != own.public_key():
        raise BadInputError(f"OPC UA needs an RSA certificate and its key; {key} is not that")
    with suppress(x509.ExtensionNotFound, IndexError):
        names = own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return own, private, names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    raise BadInputError(
        f"{certificate} has no URI among its alternative names, which OPC UA clients require. "
        "Add one, such as URI:urn:plant:coilwatch."
    )


def make_identity(folder: Path, host: str) -> tuple[Path, Path]:
    """Return the files of a self-signed certificate and its key, which are made only once."""
    certificate, key = folder / OWN_CERTIFICATE, folder / OWN_KEY
    if certificate.exists():
        return certificate, key
    machine, private = socket.gethostname(), cert_gen.generate_private_key()
    names: list[x509.GeneralName] = [x509.UniformResourceIdentifier(default_uri())]
    names.append(x509.DNSName(machine))
    try:
        names += [] if ip_address(host).is_unspecified else [x509.IPAddress(ip_address(host))]
    except ValueError:
        names.append(x509.DNSName(host))
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    made = cert_gen.generate_self_signed_app_certificate(
        private, "Coilwatch", {"organizationName": "Coilwatch"}, names, uses, _VALID_DAYS
    )
    try:
        store_file(key, cert_gen.dump_private_key_as_pem(private), 0o600)
        store_file(certificate, made.public_bytes(serialization.Encoding.DER))
    except OSError as error:
        raise BadInputError(f"{certificate} cannot be written: {error.strerror}") from error
    return certificate, key


def default_uri() -> str:
    return f"urn:{socket.gethostname()}:coilwatch"


def _load_der(content: bytes) -> list[x509.Certificate]:
    return [x509.load_der_x509_certificate(content)]


def _vouches_for(trusted: x509.Certificate, client: x509.Certificate) -> bool:
    """Tell whether it is the client's own certificate, or that of the authority that signed it."""
    now = datetime.now(UTC)
    if not all(c.not_valid_before_utc <= now <= c.not_valid_after_utc for c in (trusted, client)):
        return False
    if trusted == client:
        return True
    try:
        client.verify_directly_issued_by(trusted)
        return trusted.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except (ValueError, TypeError, InvalidSignature, x509.ExtensionNotFound):
        return False
