"""The gateway's flags."""

import pytest

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch_cli.connections import check_closed
from coilwatch_gateway.inputs.mqtt import MqttSettings, locate_broker


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "gateway.example", "127.example"])
def test_an_address_off_loopback_is_refused(host):
    with pytest.raises(BadInputError, match="--open-to-anyone"):
        check_closed(Address(host, 19050), None, False, "write")
    for loopback in ("127.0.0.1", "::1", "localhost"):
        check_closed(Address(loopback, 19050), None, False, "write")


@pytest.mark.parametrize(
    "url",
    ["mqtt://me:s3cret@broker", "mqtt://me:s3cret", "s3cret:1883", "http://s3cret", "mqtt://"],
)
def test_a_bad_mqtt_url_is_refused_without_being_repeated(url):
    with pytest.raises(BadInputError, match="--mqtt") as refusal:
        locate_broker(url, Tls())

    assert "s3cret" not in str(refusal.value)


def test_the_command_asks_for_plain_words_to_listen_off_loopback(coilwatch, tmp_path):
    # The missing map stops it either way, before it opens any socket.
    command = "serve", "gateway", "--listen", "0.0.0.0:0", "--modbus", tmp_path / "missing.csv"

    assert "--open-to-anyone" in coilwatch(*command, status=2).stderr
    assert "missing.csv" in coilwatch(*command, "--open-to-anyone", status=2).stderr


def test_mqtt_settings(tmp_path):
    broker, tls = locate_broker("mqtts://localhost", Tls())

    assert (broker, tls.check_hostname) == (Address("localhost", 8883), True)
    assert "s3cret" not in repr(MqttSettings(broker, "site", "id", tls, "me", "s3cret"))
    with pytest.raises(BadInputError, match="no effect without TLS"):
        locate_broker("mqtt://localhost", Tls(ca=tmp_path / "ca.pem"))
    with pytest.raises(BadInputError, match="no readable PEM"):
        locate_broker("mqtts://localhost", Tls(ca=tmp_path / "ca.pem"))
    with pytest.raises(BadInputError, match="--mqtt-topic"):
        MqttSettings(broker, "site/#", "id")
