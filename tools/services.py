"""Every service as a local `coilwatch serve` process."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from coilwatch.broker.cluster import Cluster
from coilwatch.errors import UnavailableError
from coilwatch.models.bundle import find_bundles
from coilwatch.schema.verdicts import ARCHITECTURES
from coilwatch.serving.process import DRAINED_WITHIN_S

_START_S = 120
_STOP_S = DRAINED_WITHIN_S + 5


@dataclass
class Service:
    name: str
    arguments: list[str]
    metrics_port: int
    log: Path
    port: int | None = None
    variables: dict[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None
    module: str = "coilwatch_cli"

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def is_model(self) -> bool:
        return self.arguments[0] == "inference"

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        command = [sys.executable, "-m", self.module, "serve", *self.arguments]
        command += ["--metrics", f"127.0.0.1:{self.metrics_port}"]
        command += ["--listen", self.address] if self.port else []
        with self.log.open("ab") as log:
            environment = os.environ | self.variables
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, process_group=0
            )

    def get(self, path: str) -> tuple[int, str]:
        connection = HTTPConnection("127.0.0.1", self.metrics_port, timeout=10)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except (OSError, HTTPException) as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, str(error)
        finally:
            connection.close()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_S
        while self.get("/readyz")[0] != HTTPStatus.OK:
            if not self.running or time.monotonic() > deadline:
                last_words = "".join(self.log.read_text().splitlines()[-1:])
                raise UnavailableError(f"{self.name} did not start; see {self.log}\n{last_words}")
            time.sleep(0.1)

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


def plan_services(
    cluster: Cluster,
    folder: Path,
    models: Path | None,
    choose_port: Callable[[int], int] = lambda usual: usual,
    variables: Mapping[str, str] | None = None,
) -> dict[str, Service]:
    """Return the services by name, with an inference service for each bundle in `models`."""
    shared = {"COILWATCH_BROKERS": cluster.brokers, "COILWATCH_PREFIX": cluster.prefix}
    services: dict[str, Service] = {}

    def add(name: str, arguments: list[str], metrics_port: int, port: int | None = None) -> None:
        log, listens = folder / f"{name}.log", choose_port(port) if port else None
        settings = shared | dict(variables or {})
        services[name] = Service(name, arguments, choose_port(metrics_port), log, listens, settings)

    bundles = find_bundles(models)
    own = [name for name in bundles if name not in ARCHITECTURES]
    targets = []
    for number, name in enumerate([*ARCHITECTURES, *own]):
        if name in bundles:
            arguments = ["inference", "--name", name, "--model", str(bundles[name])]
            # Alerting and the console have the two metrics ports after the shipped models'.
            add(name, arguments, 19462 + number + 2 * (name in own), 19051 + number)
        address = services[name].address if name in bundles else "none"
        targets += ["--model", f"{name}={address}"] if name in own else [f"--{name}", address]
    add("gateway", ["gateway"], 19460, 19050)
    services["gateway"].variables.setdefault("COILWATCH_SPOOL", str(folder / "spool"))
    add("windowing", ["windowing"], 19461)
    add("alerting", ["alerting", *targets], 19464)
    add("console", ["console"], 19465, 19080)
    services["console"].variables.setdefault("COILWATCH_HISTORY", str(folder / "console"))
    return services


def start_all(services: Mapping[str, Service]) -> None:
    """Start the models first, so that alerting does not begin by finding them absent."""
    models = [service for service in services.values() if service.is_model]
    others = [service for service in services.values() if not service.is_model]
    for group in (models, others):
        for service in group:
            service.start()
        for service in group:
            service.wait_until_ready()


def stop_all(services: Iterable[Service]) -> None:
    processes = [service.process for service in services if service.process]
    for process in processes:
        process.terminate()
        process.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + _STOP_S
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def metric(services: Iterable[Service], name: str) -> list[float]:
    """Return the value of each series of a metric, on all the services that answer."""
    lines = (line for service in services for line in service.get("/metrics")[1].splitlines())
    return [float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{"))]
