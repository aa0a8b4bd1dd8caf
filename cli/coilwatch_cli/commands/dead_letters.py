import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch_cli.connections import Handler, cluster_options
from coilwatch_cli.terminal import say

if TYPE_CHECKING:
    from coilwatch_cli.admin.dead_letters import Held


@click.group("dead-letters")
def command() -> None:
    """List the records that were set aside, and send them again."""


def _choice(handler: Handler) -> Handler:
    asset = click.option("--asset", metavar="ID", help="Only this asset's.")
    hours = click.option("--hours", type=click.FloatRange(0), help="Only those of the last hours.")
    return click.argument("ids", nargs=-1)(asset(hours(cluster_options(handler))))


@command.command("list")
@_choice
@click.option("--json", "as_json", is_flag=True, help="A line each, with the record in base64.")
def list_letters(
    ids: tuple[str, ...], asset: str | None, hours: float | None, cluster: Cluster, as_json: bool
) -> None:
    """Show each one's id, time, service, asset and reason."""
    count = 0
    for held in _chosen(cluster, ids, asset, hours):
        count, letter = count + 1, held.letter
        if as_json:
            whole = letter.model_dump(mode="json")
            click.echo(json.dumps({"id": held.id, "asset": held.asset} | whole))
        else:
            when = f"{letter.time:%Y-%m-%dT%H:%M:%SZ}"
            say(f"{held.id:9} {when} {letter.service:9} {held.asset or '-'}: {letter.reason}")
    click.echo(f"dead letters: {count}", err=True)


@command.command("replay")
@_choice
@click.option("--all", "every", is_flag=True, help="All of them, but for operators' commands.")
def replay_letters(
    ids: tuple[str, ...], asset: str | None, hours: float | None, cluster: Cluster, every: bool
) -> None:
    """Send them again, once their cause is mended. Sending one twice does no harm."""
    from coilwatch.broker.producer import Publisher
    from coilwatch.schema.topics import COMMANDS
    from coilwatch_cli.admin.dead_letters import second_try

    if not (ids or asset or hours or every):
        raise BadInputError("name the dead letters by their ids, --asset or --hours, or pass --all")
    sent = left = 0
    with closing(Publisher(cluster)) as publisher:
        for held in _chosen(cluster, ids, asset, hours):
            try:
                if held.letter.topic == COMMANDS.name and not ids:
                    raise BadInputError("an old command is sent again only by its id")
                publisher.publish_all(second_try(held, time.time_ns()))
                sent += 1
            except BadInputError as error:
                left += 1
                say(f"{held.id:9} not sent: {error}")
    click.echo(f"sent again: {sent}; not sent: {left}")
    sys.exit(1 if left else 0)


def _chosen(
    cluster: Cluster, ids: tuple[str, ...], asset: str | None, hours: float | None
) -> Iterator["Held"]:
    from coilwatch_cli.admin.dead_letters import held_letters

    since_s, wanted = 0 if hours is None else time.time() - 3600 * hours, set(ids)
    for held in held_letters(cluster):
        is_named = held.id in wanted or not ids
        wanted.discard(held.id)
        if is_named and asset in (None, held.asset) and held.letter.time.timestamp() >= since_s:
            yield held
    if wanted:
        raise BadInputError(f"no dead letter has the id {min(wanted)}. See `dead-letters list`.")
