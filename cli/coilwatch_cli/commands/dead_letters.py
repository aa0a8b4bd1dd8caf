import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.connections import AnyStore, Handler, store_options
from coilwatch_cli.terminal import say

if TYPE_CHECKING:
    from coilwatch_cli.admin.dead_letters import StoredLetter


@click.group("dead-letters")
def command() -> None:
    """List the records that were set aside, send them again, or set one aside."""


def _choice(handler: Handler) -> Handler:
    asset = click.option("--asset", metavar="ID", help="Only this asset's.")
    hours = click.option("--hours", type=click.FloatRange(0), help="Only those of the last hours.")
    return click.argument("ids", nargs=-1)(asset(hours(store_options(handler))))


@command.command("list")
@_choice
@click.option("--json", "as_json", is_flag=True, help="A line each, with the record in base64.")
def list_letters(
    ids: tuple[str, ...], asset: str | None, hours: float | None, store: AnyStore, as_json: bool
) -> None:
    """Show each one's id, time, service, asset and reason."""
    count = 0
    for stored in _chosen(store, ids, asset, hours):
        count, letter = count + 1, stored.letter
        if as_json:
            whole = letter.model_dump(mode="json")
            click.echo(json.dumps({"id": stored.id, "asset": stored.asset} | whole))
        else:
            when = f"{letter.time:%Y-%m-%dT%H:%M:%SZ}"
            say(f"{stored.id:9} {when} {letter.service:9} {stored.asset or '-'}: {letter.reason}")
    click.echo(f"dead letters: {count}", err=True)


@command.command("replay")
@_choice
@click.option("--all", "every", is_flag=True, help="All of them, but for operators' commands.")
def replay_letters(
    ids: tuple[str, ...], asset: str | None, hours: float | None, store: AnyStore, every: bool
) -> None:
    """Send them again, once their cause is mended. Sending one twice does no harm."""
    from coilwatch.schema.topics import COMMANDS
    from coilwatch_cli.admin.dead_letters import replay_outputs

    if not (ids or asset or hours or every):
        raise BadInputError("name the dead letters by their ids, --asset or --hours, or pass --all")
    sent = left = 0
    with closing(store.publisher()) as publisher:
        for stored in _chosen(store, ids, asset, hours):
            try:
                if stored.letter.topic == COMMANDS.name and not ids:
                    raise BadInputError("an old command is sent again only by its id")
                publisher.publish_all(replay_outputs(stored, time.time_ns()))
                sent += 1
            except BadInputError as error:
                left += 1
                say(f"{stored.id:9} not sent: {error}")
    click.echo(f"sent again: {sent}; not sent: {left}")
    sys.exit(1 if left else 0)


@command.command("skip")
@click.argument("service", type=click.Choice(["windowing", "alerting"]))
@click.argument("partition", type=click.IntRange(0))
@click.option("--offset", type=click.IntRange(0), show_default="the next to be processed")
@click.option("--count", type=click.IntRange(1, 1000), default=1, show_default=True)
@store_options
def skip_records(
    service: str, partition: int, offset: int | None, count: int, store: AnyStore
) -> None:
    """Set aside records on which a service hangs or is killed. Stop a box first."""
    from coilwatch.stream.jobs import JOBS
    from coilwatch_cli.admin.skipping import skip

    for record in skip(store, JOBS[service], partition, offset, count):
        say(f"set aside offset {record.offset}, of {record.key.decode(errors='replace')}")


def _chosen(
    store: AnyStore, ids: tuple[str, ...], asset: str | None, hours: float | None
) -> Iterator["StoredLetter"]:
    from coilwatch_cli.admin.dead_letters import read_letters

    since_s, wanted = 0 if hours is None else time.time() - 3600 * hours, set(ids)
    for stored in read_letters(store):
        is_named = stored.id in wanted or not ids
        wanted.discard(stored.id)
        if is_named and asset in (None, stored.asset) and stored.letter.time.timestamp() >= since_s:
            yield stored
    if wanted:
        raise BadInputError(f"no dead letter has the id {min(wanted)}. See `dead-letters list`.")
