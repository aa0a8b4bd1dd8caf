"""The options that switch on the OPC UA server, the Modbus server and notifications."""

from collections.abc import Sequence
from functools import wraps
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any

import click

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import read_password
from coilwatch_cli.connections import Handler, address_setting, credential_setting, setting

_NEEDS = {
    "--opcua-listen": ("opcua_clients", "opcua_cert", "opcua_key"),
    "--modbus-listen": ("modbus_allow", "modbus_map"),
}

modbus_map_setting = setting(
    "--modbus-map",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Serve this register map, from `coilwatch modbus-map`, and add no asset to it.",
)


def output_options(handler: Handler) -> Handler:
    """Add the options, and pass them on as one `outputs`."""

    @address_setting("--opcua-listen", None, "Serve OPC UA, read-only. The usual port is 4840.")
    @setting(
        "--opcua-clients",
        type=click.Path(path_type=Path),
        help="A file or folder with the certificates of the OPC UA clients, or of their CA. "
        "Sessions are then signed and encrypted. Needed off loopback.",
    )
    @credential_setting("--opcua-cert", "The OPC UA server's certificate. Default: it makes one.")
    @credential_setting("--opcua-key", "Its RSA key, as PEM.")
    @address_setting("--modbus-listen", None, "Serve Modbus TCP, read-only.")
    @setting(
        "--modbus-allow",
        multiple=True,
        metavar="NETWORK",
        help="A Modbus client's address, or a network of them. May repeat. Needed off loopback.",
    )
    @modbus_map_setting
    @setting(
        "--notify",
        multiple=True,
        metavar="URL",
        help="Tell this Apprise URL of each incident, as mailto://... or json://... May repeat.",
    )
    @credential_setting("--notify-file", "Holds such URLs, one a line. For those with a password.")
    @wraps(handler)
    def with_outputs(
        opcua_listen: Address | None,
        modbus_listen: Address | None,
        notify: Sequence[str],
        notify_file: Path | None,
        **others: Any,
    ) -> None:
        from coilwatch_console.outputs import OutputSettings
        from coilwatch_console.scada.register_map import read_map
        from coilwatch_console.scada.settings import ModbusServerSettings, OpcUaSettings

        certificates = _options_of("--opcua-listen", opcua_listen, others)
        allowed, map_file = _options_of("--modbus-listen", modbus_listen, others)
        fixed_map = read_map(map_file) if map_file else None
        networks = list(map(_network, allowed))
        outputs = OutputSettings(
            OpcUaSettings(opcua_listen, *certificates) if opcua_listen else None,
            ModbusServerSettings(modbus_listen, networks, fixed_map) if modbus_listen else None,
            [*notify, *(_urls_in(notify_file) if notify_file else ())],
        )
        handler(outputs=outputs, **others)

    return with_outputs


def _options_of(flag: str, listen: Address | None, options: dict[str, Any]) -> list[Any]:
    """Take a server's other options out of `options`."""
    given = {name: options.pop(name) for name in _NEEDS[flag]}
    if not listen and (stray := next((name for name, value in given.items() if value), None)):
        raise BadInputError(f"--{stray.replace('_', '-')} is of no use without {flag}")
    return list(given.values())


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip(), strict=False)
    except ValueError as error:
        raise BadInputError(
            f"--modbus-allow {text!r} is no IP address or network, such as 192.0.2.0/24"
        ) from error


def _urls_in(path: Path) -> list[str]:
    lines = map(str.strip, read_password(path).splitlines())
    if not (urls := [line for line in lines if line and not line.startswith("#")]):
        raise BadInputError(f"--notify-file {path} holds no URL")
    return urls
