from functools import partial

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.serving.address import Address
from coilwatch_cli.connections import cluster_options, metrics_setting, run_service, setting
from coilwatch_windowing.aligner import BufferLimits

lateness_setting = setting(
    "--lateness-s",
    type=click.FloatRange(0.1, 600),
    default=BufferLimits.lateness_s,
    help="How long a window waits for a block before it is cut without it.",
)


@click.command("windowing")
@cluster_options
@lateness_setting
@metrics_setting(19461)
def command(cluster: Cluster, lateness_s: float, metrics: Address) -> None:
    """Align each asset's sources and cut 2048-point windows."""
    from coilwatch_windowing.app import serve

    run_service("windowing", partial(serve, cluster, BufferLimits(lateness_s)), metrics)
