import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import AnyStore, address_setting, setting, store_options, tls_options
from coilwatch_cli.terminal import say

if TYPE_CHECKING:
    from coilwatch.storage.kafka_topics import KafkaTopics
    from coilwatch_cli.doctor.results import CheckResult


@click.command("doctor")
@store_options
@address_setting("--gateway", None, "Also call this gateway.")
@setting("--gaf", metavar="HOST:PORT", help="Also call this inference service.")
@setting("--convnext", metavar="HOST:PORT", help="And this one.")
@click.option("--inference", multiple=True, metavar="NAME=HOST:PORT", help="And a named model.")
@tls_options
@setting("--model", type=click.Path(path_type=Path), metavar="DIR", help="The site's own bundles.")
@click.option("--probe", multiple=True, metavar="HOST:PORT", help="Also ask this metrics port.")
@click.option("--json", "as_json", is_flag=True, help="A line for each result.")
def command(
    store: AnyStore,
    gateway: Address | None,
    gaf: str | None,
    convnext: str | None,
    inference: tuple[str, ...],
    tls: Tls | None,
    model: Path | None,
    probe: tuple[str, ...],
    as_json: bool,
) -> None:
    """Check a box or the brokers, topics, services, sensors, bundles and clocks."""
    from coilwatch.storage.sqlite_topics import SqliteTopics
    from coilwatch_cli.doctor import endpoints
    from coilwatch_cli.doctor.box import check_box
    from coilwatch_cli.doctor.results import attempted

    given = {"gaf": gaf, "convnext": convnext}
    for name, _, address in (named.partition("=") for named in inference):
        if not address:
            raise BadInputError(f"--inference is {name!r}; give NAME=HOST:PORT")
        given[name] = address
    called = {name: Address.parse(at) for name, at in given.items() if at and at.lower() != "none"}
    is_box = isinstance(store, SqliteTopics)
    checks = [("bundles", endpoints.check_bundles(model, None if is_box else called))]
    checks += [("gateway", endpoints.check_gateway(gateway, tls))] if gateway else []
    checks += [("inference", endpoints.check_model(*each, tls, model)) for each in called.items()]
    checks += [("probes", endpoints.check_probes(Address.parse(at))) for at in probe]
    stored = check_box(store) if isinstance(store, SqliteTopics) else _through_kafka(store)
    has_failed = False
    for result in chain(stored, *(attempted(*check) for check in checks)):
        has_failed |= result.status == "failed"
        words = f"{result.status:8} {result.check:10} {result.text}"
        say(json.dumps(asdict(result)) if as_json else words)
    sys.exit(1 if has_failed else 0)


def _through_kafka(store: "KafkaTopics") -> Iterator["CheckResult"]:
    from coilwatch.broker.admin import check_topics
    from coilwatch.stream.jobs import JOBS
    from coilwatch_cli.doctor import sensors, storage, workers
    from coilwatch_cli.doctor.results import CheckResult, attempted

    cluster, check = store.cluster, "brokers"
    try:
        yield from storage.check_brokers(cluster)
        check = "topics"
        count = check_topics(cluster)
    except (BadInputError, UnavailableError) as error:
        yield CheckResult("failed", check, str(error))
        return
    yield from attempted("topics", storage.check_replicas(cluster))
    yield from attempted("topics", storage.check_settings(cluster, count))
    for job in JOBS.values():
        found = list(attempted(job.service, workers.check_worker(cluster, count, job)))
        yield from found
        yield from attempted("losses", workers.check_losses(cluster, count, job))
    if found[-1].status != "failed":
        yield from attempted("alerting", workers.check_heartbeats(cluster, count))
        yield from attempted("sensors", sensors.check_sensors(store))
    yield from attempted("clocks", workers.check_senders(store, "Kafka"))
    yield from attempted("letters", storage.check_letters(store))
