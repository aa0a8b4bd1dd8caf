from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.connections import setting


@click.command("token")
@click.argument("name", required=False)
@setting(
    "--tokens",
    "path",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    help="The API's tokens file, which is created if need be.",
)
@click.option("--read-only", is_flag=True, help="The token may send no command.")
@click.option("--remove", is_flag=True, help="Withdraw the token of NAME.")
def command(name: str | None, path: Path, read_only: bool, remove: bool) -> None:
    """Print a new token with which NAME may use the HTTP API. With no NAME, list the names."""
    from coilwatch_console.api.tokens import issue_token, read_tokens, remove_token

    if name is None:
        if read_only or remove:
            raise BadInputError("--read-only and --remove need the NAME of a token")
        for holder, token in read_tokens(path).tokens.items():
            click.echo(f"{holder}\t{'read-only' if token.read_only else 'may send commands'}")
    elif remove:
        remove_token(path, name)
        click.echo(f"Removed the token of {name} from {path}")
    else:
        click.echo(issue_token(path, name, read_only))
        click.echo(f"Keep it now: {path} holds only its hash. It replaces any earlier.", err=True)
