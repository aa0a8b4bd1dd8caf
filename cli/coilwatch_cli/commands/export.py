"""`coilwatch export`: hourly history as CSV, and labelled windows with their manifest."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.connections import AnyStore, store_options


@click.command("export")
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    required=True,
    metavar="DIR",
    help="A new or empty folder.",
)
@click.option("--asset", "assets", multiple=True, help="Only this asset. It may repeat.")
@click.option("--only", type=click.Choice(["trends", "windows"]), help="Default: both.")
@click.option(
    "--margin-days",
    type=click.FloatRange(0, 400),
    default=7.0,
    show_default=True,
    help="Leave out healthy windows from so long before an incident, until it was closed.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@store_options
def command(
    store: AnyStore,
    out: Path,
    assets: tuple[str, ...],
    only: str | None,
    margin_days: float,
    as_json: bool,
) -> None:
    """Write each asset's hourly history as CSV, and a manifest for `train` and `evaluate`.

    The manifest lists healthy windows, and those of closed incidents under the crew's finding.
    """
    from coilwatch_cli.admin.unprocessed import warn_of_unprocessed
    from coilwatch_console.export.writer import Export

    result: dict[str, Any] = {"trends": [], "manifests": [], "left_out": {}}
    try:
        if out.exists() and any(out.iterdir()):
            raise BadInputError(f"{out} is not empty. Give --out a new folder.")
        warn_of_unprocessed(store)
        export = Export(store, out, assets)
        if only != "windows":
            result["trends"] = [str(path) for path in export.write_trends()]
        if only != "trends":
            dataset = export.write_windows(timedelta(days=margin_days))
            result["manifests"] = [
                {"path": str(path), "sensors": one.sensors, "windows": one.windows}
                for path, one in dataset.finish().items()
            ]
            result["left_out"] = dataset.omitted
    except OSError as error:
        raise BadInputError(f"{out} cannot be written: {error.strerror}") from error
    if assets and not any(result.values()):
        raise BadInputError(f"nothing is on record for {', '.join(assets)}. Check --asset.")
    click.echo(json.dumps(result) if as_json else "\n".join(_describe(result, out, only)))


def _describe(result: dict[str, Any], out: Path, only: str | None) -> list[str]:
    lines = []
    if result["trends"]:
        lines.append(f"Wrote the history of {len(result['trends'])} asset(s) to {out / 'trends'}")
    elif only != "windows":
        lines.append("No whole hour of history is on record yet.")
    for manifest in result["manifests"]:
        lines.append(f"Wrote {manifest['path']}, for the channels {manifest['sensors']}")
        lines += [f"  {n:6} {label}" for label, n in manifest["windows"].most_common()]
    if not result["manifests"] and only != "trends":
        lines.append("No window can be labelled yet, so there is no manifest.")
    return lines + [f"Left out {n} window(s) {why}" for why, n in result["left_out"].items()]
