from functools import partial

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.serving.address import Address
from coilwatch_cli.connections import address_setting, cluster_options, metrics_setting


@click.command("gateway")
@cluster_options
@address_setting("--listen", "127.0.0.1:19050", "Takes the senders' gRPC streams.")
@metrics_setting(19460)
def command(cluster: Cluster, listen: Address, metrics: Address) -> None:
    """Check raw sample blocks and publish them."""
    from coilwatch.serving.process import run_service
    from coilwatch_gateway.app import serve

    run_service("gateway", partial(serve, cluster, listen), metrics)
