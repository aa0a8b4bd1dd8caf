import ssl
from collections.abc import Callable
from dataclasses import replace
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
    cluster_options,
    credential_setting,
    metrics_setting,
    run_service,
    setting,
)
from coilwatch_cli.services.outputs import output_options

if TYPE_CHECKING:
    from coilwatch_console.web.settings import ConsoleSettings

_FILE = click.Path(path_type=Path, dir_okay=False)


def console_options(prefix: str = "") -> Callable[[Handler], Handler]:
    """Add the console's options, and pass them on as one `console`, which has no folder yet.

    `prefix`, such as `console-`, goes before the flags that the gateway has too.
    """
    listen, tls = f"--{prefix}listen", f"--{prefix}tls"

    def decorate(handler: Handler) -> Handler:
        @address_setting(listen, "127.0.0.1:19080", "Serves the pages. Off loopback, add --users.")
        @setting("--users", type=_FILE, help="Who may sign in, from `coilwatch user`.")
        @setting(
            "--session-hours",
            type=click.FloatRange(0, 24 * 30, min_open=True),
            default=8.0,
            help="How long an operator or an engineer stays signed in: one shift.",
        )
        @credential_setting(f"{tls}-cert", "Serve HTTPS with this PEM certificate chain.")
        @credential_setting(f"{tls}-key", "Its private key, unless the certificate's file has it.")
        @setting("--tokens", type=_FILE, help="Who may use the API, from `coilwatch token`.")
        @output_options
        @wraps(handler)
        def with_console(
            users: Path | None, tokens: Path | None, session_hours: float, **others: Any
        ) -> None:
            from coilwatch_console.api.tokens import Tokens
            from coilwatch_console.web.settings import ConsoleSettings
            from coilwatch_console.web.users import Users

            flags = (listen, f"{tls}-cert", f"{tls}-key")
            address, certificate, key = (others.pop(f[2:].replace("-", "_")) for f in flags)
            files = Tls(tls, certificate=certificate, key=key)
            console = ConsoleSettings(
                address,
                Users(users) if users else None,
                files.context(ssl.Purpose.CLIENT_AUTH) if files.files else None,
                session_s=session_hours * 3600,
                tokens=Tokens(tokens) if tokens else None,
                outputs=others.pop("outputs"),
            )
            handler(console=console, **others)

        return with_console

    return decorate


@click.command("console")
@cluster_options
@console_options()
@setting(
    "--history",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    show_default="~/.local/state/coilwatch/PREFIX/console-PORT",
    help="Where it keeps what it has read, so that a restart is quick. One for each console.",
)
@metrics_setting(19465)
def command(
    cluster: Cluster, console: "ConsoleSettings", history: Path | None, metrics: Address
) -> None:
    """Show the fleet and its evidence in a browser, and take operators' actions."""
    from coilwatch.storage.kafka_topics import KafkaTopics
    from coilwatch_console.app import serve
    from coilwatch_gateway.forwarding.spool import default_folder

    # The usual folder changes with the prefix and the port, which would move the registers.
    if console.outputs.keep_files and not history:
        raise BadInputError(
            "notifications, the Modbus map and the OPC UA server's certificate need a folder that "
            "stays the same. Pass --history DIR."
        )
    usual = default_folder(cluster.prefix).with_name(f"console-{console.address.port}")
    settings = replace(console, folder=history or usual)
    run_service("console", partial(serve, KafkaTopics(cluster), settings), metrics)
