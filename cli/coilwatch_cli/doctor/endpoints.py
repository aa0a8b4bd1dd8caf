"""Checks bundles, and the services that answer at an address."""

from collections.abc import Collection, Iterator
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from coilwatch.errors import UnavailableError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import InferenceServiceStub
from coilwatch.models.bundle import find_bundles, read_bundle
from coilwatch.models.classifier import Classifier
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.serving.rpc import open_channel
from coilwatch_cli.doctor.results import CheckResult

_PATIENCE_S = 10


def check_bundles(folder: Path | None, called: Collection[str] | None) -> Iterator[CheckResult]:
    """`called` names the inference services that are checked. A box has none to call."""
    for path in find_bundles(folder).values():
        model, where = Classifier(path), path if folder else "as shipped"
        yield CheckResult("ok", "bundles", f"{model.name} {model.version} loads, {where}")
        if folder and called is not None and (name := model.name) not in called:
            yield CheckResult(
                "skipped",
                "bundles",
                f"to compare it with what is served, pass --inference {name}=HOST:PORT",
            )


def check_gateway(address: Address, tls: Tls | None) -> Iterator[CheckResult]:
    name = pb.DESCRIPTOR.services_by_name["GatewayService"].full_name
    with open_channel(str(address), tls) as channel:
        try:
            request = health_pb2.HealthCheckRequest(service=name)
            stub: Any = health_pb2_grpc.HealthStub(channel)
            answer = stub.Check(request, timeout=_PATIENCE_S)
        except grpc.RpcError as error:
            raise _unanswered(address, error) from error
    if answer.status != health_pb2.HealthCheckResponse.SERVING:
        raise UnavailableError(f"the gateway at {address} is shutting down")
    yield CheckResult("ok", "gateway", f"it answers at {address}")


def check_model(
    model: str, address: Address, tls: Tls | None, folder: Path | None
) -> Iterator[CheckResult]:
    with open_channel(str(address), tls) as channel:
        try:
            answer = InferenceServiceStub(channel).Predict(pb.PredictRequest(), timeout=_PATIENCE_S)
        except grpc.RpcError as error:
            raise _unanswered(address, error) from error
    serves = f"{address} serves {answer.model} {answer.version}"
    bundle = find_bundles(folder).get(model) if folder else None
    if answer.model != model:
        yield CheckResult(
            "failed", "inference", f"{serves}. Give {model} its own service's address."
        )
    elif bundle and read_bundle(bundle).version != answer.version:
        yield CheckResult(
            "warning", "inference", f"{serves}, not {bundle}. Put that bundle in its folder."
        )
    else:
        yield CheckResult("ok", "inference", serves)


def check_probes(address: Address) -> Iterator[CheckResult]:
    for path, trouble in (("/healthz", "has stalled. Restart it"), ("/readyz", "is not ready")):
        with closing(HTTPConnection(address.host, address.port, _PATIENCE_S)) as connection:
            try:
                connection.request("GET", path)
                status = connection.getresponse().status
            except (OSError, HTTPException) as error:
                raise UnavailableError(f"no probe answers at {address}. Is it running?") from error
        if status != HTTPStatus.OK:
            raise UnavailableError(f"the service at {address} {trouble}. Read its log.")
    yield CheckResult("ok", "probes", f"the service at {address} is live and ready")


def _unanswered(address: Address, error: grpc.RpcError) -> UnavailableError:
    return UnavailableError(
        f"{address} does not answer ({error.details()}). Check that it runs, and that both sides "
        "agree on --tls-cert and --tls-ca."
    )
