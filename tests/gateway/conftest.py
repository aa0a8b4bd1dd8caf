import socket
from types import SimpleNamespace

import pytest

from coilwatch.broker.cluster import Cluster
from tests.deployment import Deployment, eventually
from tests.gateway.rig import Gateway, Mosquitto


@pytest.fixture(scope="package")
def site(kafka, tmp_path_factory):
    """A gateway with its inputs, and windowing. Each test sends as assets of its own."""
    folder = tmp_path_factory.mktemp("site")
    (drops := folder / "drops").mkdir()
    with Deployment(kafka.address, folder) as deployment, Mosquitto(folder) as mqtt:
        deployment.services["windowing"].start()
        flags = "--mqtt", mqtt.url, "--mqtt-topic", "site/north", "--watch", drops
        with Gateway(deployment.cluster, folder, *flags, "--settle-s", 0.3) as gateway:
            gateway.wait_until_subscribed()
            eventually(lambda: gateway.metric("gateway_kafka_up"))
            yield SimpleNamespace(deployment=deployment, gateway=gateway, mqtt=mqtt, drops=drops)


@pytest.fixture
def closed_port():
    """Held by the test, so that nothing else can be listening on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def no_kafka(closed_port):
    return Cluster(f"127.0.0.1:{closed_port}")
