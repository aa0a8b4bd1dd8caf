from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import (
    Handler,
    cluster_options,
    metrics_setting,
    run_service,
    setting,
    tls_options,
)
from coilwatch_cli.services.alertmanager import alertmanager_options
from coilwatch_cli.services.inference import RPC_PORTS

if TYPE_CHECKING:
    from coilwatch_alerting.exporters.alertmanager import AlertmanagerSettings
    from coilwatch_alerting.rules.policy import Fleet

_NONE = "none"


def fleet_options(handler: Handler) -> Handler:
    """Add the options that set the assets' policies, and pass them on as one `fleet`."""

    @setting(
        "--fleet", type=click.Path(path_type=Path), help="A CSV of names, sites and overrides."
    )
    @setting(
        "--commissioning-days",
        type=click.FloatRange(0),
        default=14.0,
        help="The least time for which a new asset's baseline learns.",
    )
    @setting(
        "--commissioning-votes",
        type=int,
        default=200,
        help="The fewest captures, or seconds of a long one, from which it learns.",
    )
    @wraps(handler)
    def with_fleet(
        fleet: Path | None, commissioning_days: float, commissioning_votes: int, **others: Any
    ) -> None:
        from coilwatch.baseline.commissioning import DAY_S, Commissioning
        from coilwatch_alerting.fleet_file import read_fleet
        from coilwatch_alerting.rules.policy import Fleet, Policy

        commissioning = Commissioning(commissioning_days * DAY_S, commissioning_votes)
        policy = Policy(commissioning=commissioning)
        handler(fleet=read_fleet(fleet, policy) if fleet else Fleet(policy), **others)

    return with_fleet


@click.command("alerting")
@cluster_options
@setting(
    "--gaf",
    default=f"127.0.0.1:{RPC_PORTS['gaf']}",
    metavar="HOST:PORT",
    help="Its inference service, or `none`.",
)
@setting(
    "--convnext",
    default=f"127.0.0.1:{RPC_PORTS['convnext']}",
    metavar="HOST:PORT",
    help="Its inference service, or `none`.",
)
@click.option(
    "--model",
    "named",
    envvar="COILWATCH_MODELS",
    show_envvar=True,
    multiple=True,
    metavar="NAME=HOST:PORT",
    help="The inference service of another model. Repeat it for each.",
)
@tls_options
@fleet_options
@alertmanager_options
@metrics_setting(19464)
def command(
    cluster: Cluster,
    gaf: str,
    convnext: str,
    named: tuple[str, ...],
    tls: Tls | None,
    fleet: "Fleet",
    alertmanager: "AlertmanagerSettings",
    metrics: Address,
) -> None:
    """Call the models, compare with the baselines, and keep the alarms."""
    from coilwatch_alerting.app import Settings, serve

    given = {"gaf": gaf, "convnext": convnext} | _by_name(named)
    models = {m: f"dns:///{Address.parse(at)}" for m, at in given.items() if at.lower() != _NONE}
    run_service(
        "alerting", partial(serve, Settings(cluster, models, fleet, alertmanager, tls)), metrics
    )


def _by_name(flags: tuple[str, ...]) -> dict[str, str]:
    from coilwatch.models.bundle import check_model_name

    addresses: dict[str, str] = {}
    for flag in flags:
        name, _, address = flag.partition("=")
        if not address:
            raise BadInputError(f"--model takes NAME=HOST:PORT, and got {flag[:60]!r}")
        check_model_name(name)
        if name in addresses:
            raise BadInputError(f"--model names {name} twice. Serve each under a name of its own.")
        addresses[name] = address
    return addresses
