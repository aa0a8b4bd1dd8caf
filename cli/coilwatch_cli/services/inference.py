from functools import partial
from pathlib import Path

import click

from coilwatch.errors import BadInputError
from coilwatch.schema.verdicts import ARCHITECTURES, NORMAL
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
@setting("--arch", type=click.Choice(ARCHITECTURES), help="Needed where there are two bundles.")
@setting(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    show_default="the shipped models",
    help="A bundle, or a folder that holds gaf/ and convnext/.",
)
@setting("--threads", type=click.IntRange(1, 256), default=1, help="For onnxruntime.")
@address_setting("--listen", None, "Serves gRPC. By default 127.0.0.1:19051 (gaf) or :19052.")
@tls_options
@open_to_anyone_setting
@address_setting("--metrics", None, "By default 127.0.0.1:19462 (gaf) or :19463.")
def command(
    arch: str | None,
    model: Path | None,
    threads: int,
    listen: Address | None,
    tls: Tls | None,
    open_to_anyone: bool,
    metrics: Address | None,
) -> None:
    """Serve one model's predictions over gRPC."""
    from coilwatch.models.bundle import find_bundles
    from coilwatch.models.classifier import Classifier
    from coilwatch_inference.app import serve

    if listen:
        check_closed(listen, tls, open_to_anyone, "keep the model too busy to judge")
    bundles = find_bundles(model)
    if arch is None and len(bundles) > 1:
        raise BadInputError("there are two models to serve. Pass --arch gaf or --arch convnext.")
    arch = arch or next(iter(bundles))
    if arch not in bundles:
        raise BadInputError(f"{model} holds no {arch} bundle. Train one, or change --arch.")
    classifier = Classifier(bundles[arch], threads)
    if NORMAL not in classifier.labels:
        raise BadInputError(
            f"{bundles[arch]} has no class `normal`, so it would raise alarms on healthy "
            "transformers and clear none. Train it with healthy recordings under that label."
        )
    listen = listen or Address("127.0.0.1", RPC_PORTS[arch])
    metrics = metrics or Address("127.0.0.1", _METRICS_PORTS[arch])
    run_service(f"inference-{arch}", partial(serve, classifier, listen, tls), metrics)
