import click

from coilwatch_cli.services import alerting, gateway, inference, windowing


@click.group("serve", commands=[s.command for s in (gateway, windowing, inference, alerting)])
def command() -> None:
    """Run one service. Each flag can also be set by a COILWATCH_ variable."""
