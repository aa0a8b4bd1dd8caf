"""`coilwatch import`: an asset's past, into a running system."""

from __future__ import annotations

import json
import time
from typing import TYPE_CHECKING

import click

from coilwatch_cli.connections import route_options
from coilwatch_cli.history.flags import history_options

if TYPE_CHECKING:
    from coilwatch.serving.address import Address
    from coilwatch.serving.credentials import Tls
    from coilwatch.storage.topic_store import TopicStore
    from coilwatch_cli.history.inputs import Inputs


@click.command("import")
@history_options
@route_options
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def command(
    inputs: Inputs, store: TopicStore, gateway: Address | None, tls: Tls | None, as_json: bool
) -> None:
    """Send logs and dated recordings to a running system, as history.

    They fill the trends and commission the thermal model and the baselines, and raise no alarm.
    Importing a file twice changes nothing.
    """
    from coilwatch.errors import BadInputError
    from coilwatch.schema.alarms import Nameplate
    from coilwatch.schema.documents import utc
    from coilwatch.signals.captures import MAX_CLOCK_AHEAD_S
    from coilwatch.signals.readings import Reading
    from coilwatch_alerting.rules.readings import in_per_unit
    from coilwatch_cli.history.inputs import read_history
    from coilwatch_gateway.replay import send_to_gateway, send_to_store

    history = read_history(inputs, is_final=True)
    for note in history.notes:
        click.echo(f"coilwatch: {note}", err=True)
    first, last = map(utc, history.span_ns)
    if last.timestamp() > time.time() + MAX_CLOCK_AHEAD_S:
        raise BadInputError(
            f"the files run until {last:%Y-%m-%d %H:%M} UTC, which is in the future. "
            "Check --timezone and --date-order."
        )
    ratings = inputs.rate(Nameplate())
    items = (
        in_per_unit(item, ratings) if isinstance(item, Reading) else item
        for item in history.items(backfill=True)
    )
    if gateway:
        send_to_gateway(items, gateway, tls)
    else:
        send_to_store(items, store)
    counts = {"readings": history.readings, "recordings": len(history.recordings)}
    span = {"first": first.isoformat(), "last": last.isoformat()}
    as_text = f"{inputs.asset}: sent {history.extent}"
    click.echo("coilwatch: it is processed behind the live data, which may take minutes", err=True)
    click.echo(json.dumps({"asset": inputs.asset, **counts, **span}) if as_json else as_text)
