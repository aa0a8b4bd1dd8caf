import json
import time
from pathlib import Path

import click

from coilwatch.files import ReadOptions, open_recording
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.storage.topic_store import TopicStore
from coilwatch_cli.connections import route_options
from coilwatch_cli.options import read_options


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--asset", required=True, metavar="ID", help="The transformer they are sent as.")
@read_options
@route_options
@click.option("--fast", is_flag=True, help="Do not wait: backdate the run so that it ends now.")
@click.option("--backfill", is_flag=True, help="Mark them as history, which raises no alarm.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def command(
    files: tuple[Path, ...],
    asset: str,
    options: ReadOptions,
    store: TopicStore,
    gateway: Address | None,
    tls: Tls | None,
    fast: bool,
    backfill: bool,
    as_json: bool,
) -> None:
    """Publish recordings as one asset's captures, one after another."""
    from tqdm import tqdm

    from coilwatch_gateway.replay import paced_blocks, plan_replay, send_to_gateway, send_to_store

    recordings = [open_recording(path, options) for path in files]
    plan = plan_replay(recordings, asset, time.time_ns(), fast, backfill)
    blocks = tqdm(paced_blocks(plan), unit=" blocks", leave=False, disable=None)
    if gateway:
        send_to_gateway(blocks, gateway, tls)
    else:
        send_to_store(blocks, store)
    windows = sum(capture.windows for _, capture in plan)
    if as_json:
        click.echo(json.dumps({"asset": asset, "captures": len(plan), "windows": windows}))
    else:
        click.echo(f"{asset}: sent {len(plan)} captures, which hold {windows} windows")
