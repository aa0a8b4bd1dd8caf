from pathlib import Path

import click

from coilwatch.broker.cluster import Cluster
from coilwatch_cli.connections import cluster_options


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@cluster_options
def command(file: Path, cluster: Cluster) -> None:
    """Save baselines, incidents and history to FILE, while the services run."""
    from coilwatch_cli.admin.backups import back_up, in_words

    click.echo(f"{file}: saved {in_words(back_up(cluster, file))}")
