from functools import partial
from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch.schema.verdicts import ARCHITECTURES
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import (
    address_setting,
    check_closed,
    open_to_anyone_setting,
    run_service,
    setting,
    tls_options,
)

RPC_PORTS = {"gaf": 19051, "convnext": 19052}
_METRICS_PORTS = {"gaf": 19462, "convnext": 19463}


@click.command("inference")
@setting("--name", help="Chooses among several models. A lone bundle is served under this name.")
@setting("--arch", type=click.Choice(ARCHITECTURES), help="For a model with no name of its own.")
@setting(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    show_default="the shipped models",
    help="A bundle, or a folder that holds several. A new bundle there needs no restart.",
)
@setting("--threads", type=click.IntRange(1, 256), default=1, help="For onnxruntime.")
@address_setting("--listen", None, "Serves gRPC. By default 127.0.0.1:19051 (gaf) or :19052.")
@tls_options
@open_to_anyone_setting
@address_setting("--metrics", None, "By default 127.0.0.1:19462 (gaf) or :19463.")
def command(
    name: str | None,
    arch: str | None,
    model: Path | None,
    threads: int,
    listen: Address | None,
    tls: Tls | None,
    open_to_anyone: bool,
    metrics: Address | None,
) -> None:
    """Serve one model's predictions over gRPC."""
    from coilwatch_inference.app import serve
    from coilwatch_inference.served_model import ServedModel

    if listen:
        check_closed(listen, tls, open_to_anyone, "keep the model too busy to judge")
    served = ServedModel(*_choose(model, name or arch), threads)
    architecture = served.classifier.architecture
    if arch not in (None, architecture):
        raise BadInputError(f"{model} holds no {arch} bundle. Train one, or change --arch.")
    listen = listen or Address("127.0.0.1", RPC_PORTS[architecture])
    metrics = metrics or Address("127.0.0.1", _METRICS_PORTS[architecture])
    run_service(f"inference-{served.name}", partial(serve, served, listen, tls), metrics)


def _choose(folder: Path | None, name: str | None) -> tuple[str, Path]:
    from coilwatch.models.bundle import check_model_name, find_bundles

    bundles = find_bundles(folder)
    held = f"{folder or 'Coilwatch'} has {', '.join(bundles)}"
    if name is None and len(bundles) > 1:
        raise BadInputError(f"{held}. Choose one with --name.")
    name = name or next(iter(bundles))
    check_model_name(name)
    if folder and folder in bundles.values():
        return name, folder
    if name not in bundles:
        raise BadInputError(f"there is no model named {name}: {held}. Check --name and --model.")
    return name, bundles[name]
