from pathlib import Path

import click

from coilwatch_cli.connections import AnyStore, store_options


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@store_options
def command(file: Path, store: AnyStore) -> None:
    """Save baselines, incidents and history to FILE, while the services run."""
    from coilwatch_cli.admin.backups import back_up, in_words
    from coilwatch_cli.admin.unprocessed import warn_of_unprocessed

    warn_of_unprocessed(store)
    click.echo(f"{file}: saved {in_words(back_up(store, file))}")
