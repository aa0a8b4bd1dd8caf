import ssl
from functools import partial
from pathlib import Path

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import (
    address_setting,
    cluster_options,
    credential_setting,
    metrics_setting,
    run_service,
    setting,
)

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command("console")
@cluster_options
@address_setting("--listen", "127.0.0.1:19080", "Serves the pages. Off loopback it needs --users.")
@setting("--users", type=_FILE, help="Who may sign in, from `coilwatch user`.")
@credential_setting("--tls-cert", "Serve HTTPS with this PEM certificate chain.")
@credential_setting("--tls-key", "Its private key, unless the certificate's file holds it.")
@metrics_setting(19465)
def command(
    cluster: Cluster,
    listen: Address,
    users: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    metrics: Address,
) -> None:
    """Show the fleet and its evidence in a browser, and take operators' actions."""
    from coilwatch_console.app import serve
    from coilwatch_console.web.routes import ListenSettings
    from coilwatch_console.web.users import Users

    tls = Tls(certificate=tls_cert, key=tls_key)
    context = tls.context(ssl.Purpose.CLIENT_AUTH) if tls.files else None
    listen_at = ListenSettings(listen, Users(users) if users else None, context)
    run_service("console", partial(serve, cluster, listen_at), metrics)
