from pathlib import Path

import click

from coilwatch_cli.connections import AnyStore, store_options


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@store_options
def command(file: Path, store: AnyStore) -> None:
    """Put a backup into a new --data folder, or into new topics before alerting starts."""
    from coilwatch_cli.admin.backups import in_words, restore

    click.echo(f"{file}: restored {in_words(restore(store, file))}. Now start Coilwatch.")
