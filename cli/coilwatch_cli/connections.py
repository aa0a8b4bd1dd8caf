"""Options that say what to connect to, and as whom. Each has a COILWATCH_ variable."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click
from click.core import ParameterSource

from coilwatch.broker.cluster import DEFAULT_BROKERS, DEFAULT_PREFIX, MECHANISMS, Cluster, Login
from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls, read_password, stamp

if TYPE_CHECKING:
    from coilwatch.serving.process import Service
    from coilwatch.storage.kafka_topics import KafkaTopics
    from coilwatch.storage.sqlite_topics import SqliteTopics

Handler = Callable[..., None]
AnyStore: TypeAlias = "KafkaTopics | SqliteTopics"
"""What `store_options` passes, for a command that needs more than a `TopicStore` offers."""

_KAFKA_PASSWORD = "COILWATCH_KAFKA_PASSWORD"
_CREDENTIALS = "coilwatch.credentials"


def variable_of(flag: str) -> str:
    return "COILWATCH_" + flag.removeprefix("--").replace("-", "_").upper()


def setting(flag: str, *name: str, **details: Any) -> Callable[[Handler], Handler]:
    """Declare an option that the variable named after its flag can set too."""
    shown: dict[str, Any] = {"show_envvar": True, "show_default": True}
    return click.option(flag, *name, envvar=variable_of(flag), **shown | details)


def with_variables(command: click.Command) -> click.Command:
    """Give a variable to each flag, such as those for reading files, which have none elsewhere."""
    for option in command.params:
        if isinstance(option, click.Option):
            option.envvar, option.show_envvar = variable_of(option.opts[0]), True
    return command


def address_setting(flag: str, default: str | None, help: str) -> Callable[[Handler], Handler]:
    def parse(_: click.Context, __: click.Parameter, text: str | None) -> Address | None:
        return Address.parse(text) if text else None

    return setting(flag, default=default, metavar="HOST:PORT", callback=parse, help=help)


def metrics_setting(port: int) -> Callable[[Handler], Handler]:
    return address_setting("--metrics", f"127.0.0.1:{port}", "Serves /metrics, /healthz, /readyz.")


def credential_setting(flag: str, help: str) -> Callable[[Handler], Handler]:
    """Declare a file that says who may connect, and whose change restarts a service."""

    def note(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
        if path:
            context.meta.setdefault(_CREDENTIALS, {})[path] = stamp(path)
        return path

    return setting(flag, type=click.Path(path_type=Path, dir_okay=False), callback=note, help=help)


def run_service(name: str, service: "Service", metrics: Address) -> None:
    from coilwatch.serving import process

    credentials = click.get_current_context().meta.get(_CREDENTIALS, {})
    process.run_service(name, service, metrics, credentials)


def cluster_options(handler: Handler) -> Handler:
    """Add the Kafka options, and pass them on as one `cluster`."""

    @setting("--brokers", default=DEFAULT_BROKERS, metavar="HOST:PORT,...", help="Kafka.")
    @setting("--prefix", default=DEFAULT_PREFIX, help="Starts every topic's name.")
    @setting("--kafka-tls", is_flag=True, help="Use TLS, as a CA or a certificate also implies.")
    @credential_setting("--kafka-ca", "The CA to trust, as PEM, and not the system's.")
    @credential_setting("--kafka-cert", "A client certificate for Kafka, as PEM.")
    @credential_setting("--kafka-key", "Its private key.")
    @setting("--kafka-username", help="Sign in to Kafka with SASL.")
    @credential_setting("--kafka-password-file", f"Holds the password; or set {_KAFKA_PASSWORD}.")
    @setting("--kafka-mechanism", type=click.Choice(MECHANISMS), default=MECHANISMS[0])
    @wraps(handler)
    def with_cluster(brokers: str, prefix: str, **others: Any) -> None:
        tls = Tls("--kafka", *(others.pop(f"kafka_{name}") for name in ("ca", "cert", "key")))
        context = tls.context() if others.pop("kafka_tls") or tls.files else None
        names = "username", "password_file", "mechanism"
        login = _login(*(others.pop(f"kafka_{name}") for name in names))
        handler(cluster=Cluster(brokers, prefix, context, login), **others)

    return with_cluster


def store_options(handler: Handler) -> Handler:
    """Add the Kafka options and `--data`, and pass them on as one `store`."""

    @setting(
        "--data",
        type=click.Path(path_type=Path, file_okay=False),
        metavar="DIR",
        help="The folder of `coilwatch run`, in place of Kafka.",
    )
    @cluster_options
    @wraps(handler)
    def with_store(data: Path | None, cluster: Cluster, **others: Any) -> None:
        handler(store=_choose_store(data, cluster), **others)

    return with_store


def _choose_store(data: Path | None, cluster: Cluster) -> AnyStore:
    """A flag counts for more than a variable."""
    source_of = click.get_current_context().get_parameter_source
    if data and source_of("data") == source_of("brokers"):
        raise BadInputError("--data is a box's folder, and --brokers a Kafka. Give one of them.")
    if data and source_of("brokers") is not ParameterSource.COMMANDLINE:
        from coilwatch.storage.sqlite_topics import SqliteTopics

        return SqliteTopics(data)
    from coilwatch.storage.kafka_topics import KafkaTopics

    return KafkaTopics(cluster)


def tls_options(handler: Handler) -> Handler:
    """Add the options for mutual TLS on gRPC, and pass them on as one `tls`, or None."""

    @credential_setting("--tls-cert", "For mutual TLS on gRPC: our certificate chain, as PEM.")
    @credential_setting("--tls-key", "Its private key.")
    @credential_setting("--tls-ca", "The CA that signs the other side's certificates.")
    @wraps(handler)
    def with_tls(
        tls_cert: Path | None, tls_key: Path | None, tls_ca: Path | None, **others: Any
    ) -> None:
        tls = Tls("--tls", tls_ca, tls_cert, tls_key)
        if tls.files:
            if not (tls_ca and tls_cert):
                raise BadInputError("mutual TLS needs --tls-cert, --tls-key and --tls-ca together")
            # gRPC would report a bad file only as a port or a connection that failed.
            tls.context()
        handler(tls=tls if tls.files else None, **others)

    return with_tls


def route_options(handler: Handler) -> Handler:
    """Add a sender's options: it writes to `store`, unless given a `gateway` and its `tls`."""

    @store_options
    @address_setting("--gateway", None, "Send through this gateway, not straight to the topics.")
    @tls_options
    @wraps(handler)
    def with_route(**options: Any) -> None:
        if options["tls"] and not options["gateway"]:
            raise BadInputError("--tls-cert is for a gateway. Add --gateway, or use --kafka-cert.")
        handler(**options)

    return with_route


open_to_anyone_setting = setting(
    "--open-to-anyone", is_flag=True, help="Listen off loopback, with no authentication."
)


def check_closed(listen: Address, tls: Tls | None, open_to_anyone: bool, risk: str) -> None:
    if not (listen.is_loopback or tls or open_to_anyone):
        raise BadInputError(
            f"--listen {listen} is not a loopback address, and anyone who reaches it could {risk}. "
            "Pass --tls-cert, --tls-key and --tls-ca, or --open-to-anyone if the network keeps "
            "others out."
        )


def password_from(file: Path | None, variable: str) -> str | None:
    return read_password(file) if file else os.environ.get(variable)


def _login(username: str | None, password_file: Path | None, mechanism: str) -> Login | None:
    password = password_from(password_file, _KAFKA_PASSWORD)
    if username and password:
        return Login(username, password, mechanism)
    if username or password:
        raise BadInputError(
            f"a Kafka login needs both --kafka-username and a password, from --kafka-password-file "
            f"or {_KAFKA_PASSWORD}"
        )
    return None
