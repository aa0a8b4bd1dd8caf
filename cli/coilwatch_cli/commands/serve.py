import click

from coilwatch_cli.services import alerting, console, gateway, inference, windowing

_SERVICES = (gateway, windowing, inference, alerting, console)


@click.group("serve", commands=[service.command for service in _SERVICES])
def command() -> None:
    """Run one service. Each flag can also be set by a COILWATCH_ variable."""
