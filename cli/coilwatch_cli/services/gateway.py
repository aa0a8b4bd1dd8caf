import shlex
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import (
    Handler,
    address_setting,
    check_closed,
    cluster_options,
    credential_setting,
    metrics_setting,
    open_to_anyone_setting,
    password_from,
    run_service,
    setting,
    tls_options,
    with_variables,
)
from coilwatch_cli.options import read_options, refuse_repeats
from coilwatch_gateway.rate_limit import Limits

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions
    from coilwatch_gateway.app import GatewaySettings
    from coilwatch_gateway.inputs.folder import FolderFlags
    from coilwatch_gateway.inputs.mqtt import MqttSettings

MakeGatewaySettings = Callable[[str, Path, int], "GatewaySettings"]
"""Takes the topics' prefix, the spool's folder and its size in bytes."""

_PATH = click.Path(path_type=Path)
_PASSWORD = "COILWATCH_MQTT_PASSWORD"


class _Range(click.FloatRange):
    """Click's own lets `nan` through."""

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if number != number:
            self.fail("it is not a number.", param, ctx)
        return number


def input_options(handler: Handler) -> Handler:
    """Add the options of the gateway's inputs, and pass them on as one `gateway_settings`."""

    @address_setting("--listen", "127.0.0.1:19050", "Takes the senders' gRPC streams.")
    @tls_options
    @credential_setting(
        "--senders", "A CSV of sender,asset: what else a certificate's name may write."
    )
    @open_to_anyone_setting
    @setting(
        "--burst-every-s",
        type=_Range(1, 86_400),
        help="Of a long capture, keep only one window this often.",
    )
    @setting("--mqtt", metavar="URL", help="Subscribe at mqtt://HOST[:PORT], or mqtts:// for TLS.")
    @setting(
        "--mqtt-topic",
        show_default="coilwatch, or the --prefix",
        help="Senders publish to TOPIC/ASSET/FORM.",
    )
    @setting(
        "--mqtt-client-id",
        show_default="coilwatch-gateway, or PREFIX-gateway",
        help="Names this gateway's session.",
    )
    @setting("--mqtt-username", help="For the MQTT broker.")
    @credential_setting("--mqtt-password-file", f"Holds the password; or set {_PASSWORD}.")
    @credential_setting("--mqtt-ca", "The CA to trust, as PEM, and not the system's.")
    @credential_setting("--mqtt-cert", "A client certificate for the MQTT broker, as PEM.")
    @credential_setting("--mqtt-key", "Its private key.")
    @setting(
        "--watch",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Send the recordings and logs that are dropped into DIRECTORY/ASSET/.",
    )
    @setting(
        "--settle-s",
        type=_Range(0.1, 3600),
        default=10,
        help="How long a dropped file must lie unchanged to count as complete.",
    )
    @read_options
    @setting("--modbus", type=_PATH, help="A CSV of the Modbus TCP registers to poll.")
    @setting("--poll-every-s", type=_Range(0.1, 3600), default=10, help="How often to poll them.")
    @setting(
        "--max-assets",
        type=click.IntRange(1),
        default=Limits.assets,
        help="The most assets that may send within an hour.",
    )
    @setting(
        "--asset-mb-per-s",
        type=_Range(0.01, 1e6),
        default=Limits.asset_mb_per_s,
        help="An asset that sends faster is slowed to this.",
    )
    @wraps(handler)
    def with_inputs(
        listen: Address,
        tls: Tls | None,
        senders: Path | None,
        open_to_anyone: bool,
        burst_every_s: float | None,
        watch: Path | None,
        settle_s: float,
        options: "ReadOptions",
        modbus: Path | None,
        poll_every_s: float,
        max_assets: int,
        asset_mb_per_s: float,
        **others: Any,
    ) -> None:
        from coilwatch_gateway.app import GatewaySettings
        from coilwatch_gateway.authorization import Senders, read_senders
        from coilwatch_gateway.inputs.folder import FolderSettings
        from coilwatch_gateway.inputs.grpc import GrpcSettings
        from coilwatch_gateway.inputs.modbus_map import read_registers

        check_closed(listen, tls, open_to_anyone, "write any asset's data")
        if senders and not tls:
            raise BadInputError("--senders names certificates, so it needs --tls-cert and --tls-ca")
        mqtt = {name: others.pop(name) for name in list(others) if name.startswith("mqtt")}

        def gateway_settings(prefix: str, spool: Path, spool_bytes: int) -> GatewaySettings:
            return GatewaySettings(
                GrpcSettings(listen, tls, read_senders(senders) if senders else Senders()),
                spool,
                spool_bytes,
                Limits(max_assets, asset_mb_per_s),
                burst_every_s,
                _subscription(prefix, **mqtt),
                FolderSettings(watch, settle_s, options, _read_flags) if watch else None,
                read_registers(modbus) if modbus else (),
                poll_every_s,
            )

        handler(gateway_settings=gateway_settings, **others)

    return with_inputs


def _subscription(
    prefix: str,
    mqtt: str | None,
    mqtt_topic: str | None,
    mqtt_client_id: str | None,
    mqtt_username: str | None,
    mqtt_password_file: Path | None,
    mqtt_ca: Path | None,
    mqtt_cert: Path | None,
    mqtt_key: Path | None,
) -> "MqttSettings | None":
    from coilwatch_gateway.inputs.mqtt import MqttSettings, locate_broker

    if not mqtt:
        return None
    broker, context = locate_broker(mqtt, Tls("--mqtt", mqtt_ca, mqtt_cert, mqtt_key))
    names = mqtt_topic or prefix, mqtt_client_id or f"{prefix}-gateway"
    password = password_from(mqtt_password_file, _PASSWORD)
    return MqttSettings(broker, *names, context, mqtt_username, password)


@with_variables
@click.command("gateway")
@cluster_options
@input_options
@setting(
    "--spool",
    type=_PATH,
    show_default="~/.local/state/coilwatch/PREFIX/spool",
    help="The folder that holds records while Kafka is away.",
)
@setting("--spool-mb", type=_Range(1, 1e7), default=2000, help="The most that the spool holds.")
@metrics_setting(19460)
def command(
    cluster: Cluster,
    gateway_settings: MakeGatewaySettings,
    spool: Path | None,
    spool_mb: float,
    metrics: Address,
) -> None:
    """Take samples and readings by gRPC, MQTT, folder and Modbus, and get them to Kafka."""
    from coilwatch_gateway.app import serve
    from coilwatch_gateway.forwarding.producer import KafkaForwarder
    from coilwatch_gateway.forwarding.spool import default_folder
    from coilwatch_gateway.threads import schedule_as_batch

    folder = spool or default_folder(cluster.prefix)
    settings = gateway_settings(cluster.prefix, folder, round(spool_mb * 1e6))
    schedule_as_batch()
    run_service("gateway", partial(serve, settings, KafkaForwarder(cluster)), metrics)


@click.command(add_help_option=False)
@read_options
@click.option("--reading", multiple=True)
@click.option("--timezone")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False))
def _flags(
    options: "ReadOptions", reading: tuple[str, ...], timezone: str | None, date_order: str | None
) -> "FolderFlags":
    from coilwatch.files.logs.options import LogOptions, parse_columns
    from coilwatch.files.logs.times import parse_zone
    from coilwatch_gateway.inputs.folder import FolderFlags

    if not (reading or timezone or date_order):
        return FolderFlags(options)
    # Nobody is there to check a guess.
    if not (reading and timezone):
        raise BadInputError("logs need both --reading and --timezone, such as --timezone UTC")
    return FolderFlags(
        options, LogOptions(parse_columns(reading), parse_zone(timezone), date_order)
    )


def _read_flags(path: Path) -> "FolderFlags":
    """Read flags as they are typed, so that a message such as "Pass --rate" applies as it is."""
    text = _read_text(path)
    try:
        refuse_repeats(_flags, words := shlex.split(text, comments=True))
        with _flags.make_context(path.name, words) as context:
            flags: FolderFlags = _flags.invoke(context)
    except click.UsageError as error:
        raise BadInputError(f"{path}: {error.format_message()}") from error
    except (BadInputError, ValueError) as error:
        raise BadInputError(f"{path}: {error}") from error
    return flags


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
