"""The settings of the two servers, checked without importing their libraries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import TYPE_CHECKING

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address

if TYPE_CHECKING:
    from coilwatch_console.scada.register_map import RegisterMap


@dataclass(frozen=True)
class OpcUaSettings:
    address: Address
    clients: Path | None = None
    """Trusted certificates. With them, every session is signed and encrypted."""
    certificate: Path | None = None
    """The server's own. Without it, one is made and kept in the console's folder."""
    key: Path | None = None

    def __post_init__(self) -> None:
        if not self.clients and (self.certificate or not self.address.is_loopback):
            raise BadInputError(
                "off loopback, or with --opcua-cert, the OPC UA server answers only clients that "
                "it trusts. Pass --opcua-clients, with their certificates or their CA's."
            )
        if self.key and not self.certificate:
            raise BadInputError("--opcua-key is of no use without --opcua-cert; give both")
        if not find_spec("asyncua"):
            raise BadInputError("--opcua-listen needs asyncua. Install Coilwatch's [opcua] extra.")


@dataclass(frozen=True)
class ModbusServerSettings:
    address: Address
    allowed: Sequence[IPv4Network | IPv6Network] = ()
    """The clients' networks. On loopback there need be none."""
    fixed_map: RegisterMap | None = None
    """Without it, the server gives new assets their registers, and keeps that map in its folder."""

    def __post_init__(self) -> None:
        if not (self.allowed or self.address.is_loopback):
            raise BadInputError(
                f"--modbus-listen {self.address} is not a loopback address, and Modbus has no "
                "authentication. Pass --modbus-allow with each client's address or network."
            )
