"""`python -m benchmarks.peers DATA`: the table of docs/results.md."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from benchmarks.peers import methods, sets, table, training
from coilwatch.errors import BadInputError


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--method",
    "chosen",
    type=click.Choice([*methods.OURS, *methods.PEERS]),
    multiple=True,
    default=["convnext", "gaf", *methods.PEERS],
    help="May repeat. Default: all but the paper presets, which take hours with no GPU.",
)
@click.option(
    "--set", "names", type=click.Choice(list(sets.SETS)), multiple=True, default=list(sets.SETS)
)
@click.option(
    "--steps",
    type=click.IntRange(min=20),
    default=training.STEPS,
    show_default=True,
    help="Batches that a peer network trains on in each fold.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Of where the windows start, and of the networks' training.",
)
@click.option("--cache", type=click.Path(path_type=Path), default="runs", show_default=True)
@click.option(
    "--aeon-python",
    type=click.Path(path_type=Path),
    default=".tools/aeon/bin/python",
    show_default=True,
)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def main(
    data: Path,
    chosen: tuple[str, ...],
    names: tuple[str, ...],
    steps: int,
    seed: int,
    cache: Path,
    aeon_python: Path,
    as_json: bool,
) -> None:
    """Score Coilwatch and its peers on the sets in DATA, leaving out one group at a time.

    Run it again to resume. A result is reused only while the code that made it is unchanged.
    """
    run = methods.Run(cache / f"seed-{seed}", steps, aeon_python, seed)
    try:
        if "minirocket" in chosen:
            methods.check_aeon(aeon_python)
        loaded = {name: sets.started_anywhere(data, name, seed) for name in names}
        scores = {
            method: {name: methods.score(method, name, loaded[name], run) for name in loaded}
            for method in chosen
        }
    except BadInputError as error:
        raise click.UsageError(str(error)) from error
    if as_json:
        click.echo(json.dumps(scores, default=asdict))
    else:
        click.echo("\n".join([table.as_table(scores), "", *table.margins(scores)]).strip())


if __name__ == "__main__":
    main()
