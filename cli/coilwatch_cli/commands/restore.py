from pathlib import Path

import click

from coilwatch.broker.cluster import Cluster
from coilwatch_cli.connections import cluster_options


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@cluster_options
def command(file: Path, cluster: Cluster) -> None:
    """Put a backup into new topics, of any partition count, before alerting starts."""
    from coilwatch_cli.admin.backups import in_words, restore

    click.echo(f"{file}: restored {in_words(restore(cluster, file))}. Now start the services.")
