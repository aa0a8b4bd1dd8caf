import signal
import time
from itertools import chain
from threading import Event

import click

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.storage.topic_store import TopicStore
from coilwatch_cli.connections import route_options


@click.command("feed")
@route_options
@click.option("--every-s", default=2.0, show_default=True, help="The time from round to round.")
@click.option("--rounds", type=click.IntRange(0), help="End after so many, without being stopped.")
@click.option("--no-history", is_flag=True, help="Skip the healthy past that the baselines learn.")
def command(
    store: TopicStore,
    gateway: Address | None,
    tls: Tls | None,
    every_s: float,
    rounds: int | None,
    no_history: bool,
) -> None:
    """Stream five simulated transformers, in which faults set in, until stopped.

    They are named sim-T1 to sim-T5. Their alarms are as real as any: keep this from a Kafka that a
    control room reads.
    """
    from coilwatch_cli.demo.feed import history, live, simulated_fleet
    from coilwatch_gateway.replay import send_to_gateway, send_to_store

    if not 0.2 <= every_s <= 3600:
        raise BadInputError(f"--every-s is {every_s:g}; give 0.2 (a burst's length) to 3600")
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    fleet = simulated_fleet()
    batches = chain(
        () if no_history else history(fleet, time.time_ns(), stop),
        live(fleet, every_s, rounds, stop, lambda line: click.echo(line, err=True)),
    )
    first = "" if no_history else "two healthy weeks, and then "
    click.echo(f"Sending {first}a burst of each transformer every {every_s:g} s.", err=True)
    if gateway:
        # A stream for each batch, so that a gateway may be replaced between two.
        for batch in batches:
            send_to_gateway(batch, gateway, tls)
    else:
        send_to_store(chain.from_iterable(batches), store)
