import sys
from pathlib import Path

import click

from coilwatch_cli.connections import setting


@click.command("user")
@click.argument("name")
@setting(
    "--users",
    "path",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    help="The console's users file, which is created if need be.",
)
@click.option(
    "--role",
    type=click.Choice(["viewer", "operator", "engineer"], case_sensitive=False),
    help="A new user is an operator unless this says otherwise.",
)
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@click.option("--remove", is_flag=True, help="Remove the user.")
def command(name: str, path: Path, role: str | None, password_stdin: bool, remove: bool) -> None:
    """Let NAME sign in to the console, or give them a new password or role.

    A viewer looks. An operator also handles alarms. An engineer may take every action.
    """
    from coilwatch_console.roles import Role
    from coilwatch_console.web.users import remove_user, set_role, set_user

    if remove:
        remove_user(path, name)
        click.echo(f"Removed {name} from {path}")
        return
    if role and not password_stdin and set_role(path, name, Role(role)):
        click.echo(f"Gave {name} the role {role} in {path}")
        return
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    given = set_user(path, name, password, Role(role) if role else None)
    click.echo(f"Set the password of {name} in {path}, with the role {given}")
