"""Options that say where Kafka is and where a service listens. Each has a COILWATCH_ variable."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from coilwatch.broker.cluster import DEFAULT_BROKERS, DEFAULT_PREFIX, Cluster
from coilwatch.serving.address import Address

Handler = Callable[..., None]


def setting(flag: str, *name: str, **details: Any) -> Callable[[Handler], Handler]:
    """Declare an option that the variable named after its flag can set too."""
    variable = "COILWATCH_" + flag.removeprefix("--").replace("-", "_").upper()
    shown: dict[str, Any] = {"show_envvar": True, "show_default": True}
    return click.option(flag, *name, envvar=variable, **shown | details)


def address_setting(flag: str, default: str | None, help: str) -> Callable[[Handler], Handler]:
    def parse(_: click.Context, __: click.Parameter, text: str | None) -> Address | None:
        return Address.parse(text) if text else None

    return setting(flag, default=default, metavar="HOST:PORT", callback=parse, help=help)


def metrics_setting(port: int) -> Callable[[Handler], Handler]:
    return address_setting("--metrics", f"127.0.0.1:{port}", "Serves /metrics, /healthz, /readyz.")


def cluster_options(handler: Handler) -> Handler:
    """Add the Kafka options, and pass them on as one `cluster`."""

    @setting("--brokers", default=DEFAULT_BROKERS, metavar="HOST:PORT,...", help="Kafka.")
    @setting("--prefix", default=DEFAULT_PREFIX, help="Starts every topic's name.")
    @wraps(handler)
    def with_cluster(brokers: str, prefix: str, **others: Any) -> None:
        handler(cluster=Cluster(brokers, prefix), **others)

    return with_cluster
