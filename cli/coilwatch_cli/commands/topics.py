import click

from coilwatch.broker.cluster import Cluster
from coilwatch.schema.topics import DEFAULT_PARTITIONS, TOPICS
from coilwatch_cli.connections import cluster_options, setting


@click.command("topics")
@cluster_options
@setting(
    "--partitions",
    type=click.IntRange(1, 10_000),
    show_default=str(DEFAULT_PARTITIONS),
    help="Of every topic. It bounds the replicas of a service, and cannot change later.",
)
@setting(
    "--replicas",
    type=click.IntRange(1),
    show_default="3, or all brokers, up or down",
)
def command(cluster: Cluster, partitions: int | None, replicas: int | None) -> None:
    """Create the Kafka topics that are missing."""
    from coilwatch.broker.admin import create_topics

    created = create_topics(cluster, partitions, replicas)
    for topic in TOPICS:
        name = cluster.name(topic)
        click.echo(f"{'created' if name in created else 'exists':8} {name:28} {topic.holds}")
