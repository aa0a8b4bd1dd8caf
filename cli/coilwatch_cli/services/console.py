import ssl
from functools import partial
from pathlib import Path

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch_cli.connections import address_setting, cluster_options, metrics_setting, setting

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command("console")
@cluster_options
@address_setting("--listen", "127.0.0.1:19080", "Serves the pages. Off loopback it needs --users.")
@setting("--users", type=_FILE, help="Who may sign in, from `coilwatch user`.")
@setting("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@setting("--tls-key", type=_FILE, help="Its private key, unless the certificate's file holds it.")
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
    from coilwatch.serving.process import run_service
    from coilwatch_console.app import serve
    from coilwatch_console.users import Users
    from coilwatch_console.web import Door

    door = Door(listen, Users(users) if users else None, load_tls(tls_cert, tls_key))
    run_service("console", partial(serve, cluster, door), metrics)


def load_tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key:
            raise BadInputError("--tls-key is of no use without --tls-cert; give both")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise BadInputError(
            f"{certificate} and its key cannot be used: {error.strerror}. Give both as PEM."
        ) from error
    return context
