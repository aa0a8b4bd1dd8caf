"""`make stack`: Kafka and every service, kept running until Ctrl-C."""

import signal
import sys
from pathlib import Path
from threading import Event

import click

from coilwatch.broker.admin import create_topics
from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from tools.local_kafka import LocalKafka
from tools.services import Service, plan_services, start_all, stop_all
from tools.supervisor import Supervisor


@click.command()
@click.option("--models", type=click.Path(path_type=Path), help="A bundle, or a folder of them.")
@click.option("--folder", type=click.Path(path_type=Path), default=Path(".stack"))
def main(models: Path | None, folder: Path) -> None:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    cluster = Cluster()
    kafka = LocalKafka(folder, Address.parse(cluster.brokers).port)
    services: dict[str, Service] = {}
    try:
        services = plan_services(cluster, folder, models)
        click.echo(f"Starting Kafka and the services. Their records and logs go to {folder}/.")
        kafka.start()
        create_topics(cluster, None, None)
        start_all(services)
        _describe(kafka, services)
        supervisor = Supervisor(services)
        while not stop.wait(1):
            if not kafka.running:
                click.echo("kafka died; restarting it", err=True)
                kafka.start()
            for restart in supervisor.look():
                click.echo(restart, err=True)
    except (BadInputError, UnavailableError) as error:
        click.echo(f"coilwatch: {error}", err=True)
        sys.exit(2 if isinstance(error, BadInputError) else 1)
    finally:
        stop_all(services.values())
        kafka.stop()


def _describe(kafka: LocalKafka, services: dict[str, Service]) -> None:
    click.echo(f"  {'kafka':10} {kafka.address}")
    for name, service in services.items():
        listens = service.address if service.port else ""
        click.echo(f"  {name:10} {listens:16} http://127.0.0.1:{service.metrics_port}/metrics")
    click.echo(f"The console is at http://{services['console'].address}/")
    click.echo("ready")


if __name__ == "__main__":
    main()
