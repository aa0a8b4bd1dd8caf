"""The MQTT session and its security. Kafka is away, so what was taken is in the spool."""

import signal
import subprocess
import time

from tests.deployment import eventually
from tests.gateway.rig import Gateway, Mosquitto, as_json, hum
from tools.certificates import Authority

PASSWORD = "correct-horse-battery"


def taken(gateway):
    return gateway.metric("gateway_taken_total", input="mqtt")


def test_the_broker_keeps_what_is_not_yet_safe(no_kafka, tmp_path):
    burst, start_s = as_json(hum(1)), round(time.time()) - 100
    bursts = [burst | {"time": start_s + number} for number in range(40)]
    with (
        Mosquitto(tmp_path) as mqtt,
        Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url, "--spool-mb", 1) as gateway,
    ):
        gateway.wait_until_subscribed()
        mqtt.publish("coilwatch/T1/burst", *bursts[:35])
        eventually(lambda: gateway.metric("gateway_pushed_back_total", input="mqtt"))
        assert 0 < len(gateway.spooled()) < 30
        mqtt.publish("coilwatch/T1/burst", *bursts[35:])

        gateway.arguments[-1] = "100"
        gateway.restart()
        eventually(lambda: gateway.metric("spool_bytes") > 40 * 67_200)
        blocks = gateway.spooled()

    assert [b.capture.origin_ns // 10**9 for b in blocks[::2]] == [b["time"] for b in bursts]


def test_the_gateway_outlasts_its_broker_and_takes_no_retained_message(no_kafka, tmp_path):
    mqtt = Mosquitto(tmp_path)
    reading = {"time": time.time(), "load_pu": 0.5}
    with Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url) as gateway:
        eventually(lambda: "Connection refused" in gateway.log.read_text())
        with mqtt:
            gateway.wait_until_subscribed()
        eventually(lambda: gateway.metric("gateway_inputs_down", input="mqtt"))
        gateway.process.send_signal(signal.SIGSTOP)
        with mqtt:
            mqtt.publish("coilwatch/old/reading", reading, retain=True)
            gateway.process.send_signal(signal.SIGCONT)
            gateway.wait_until_subscribed()
            mqtt.publish("coilwatch/new/reading", reading, retain=True)
            eventually(lambda: gateway.metric("spool_bytes"))

        assert [reading.asset for reading in gateway.spooled()] == ["new"]


def test_tls_with_a_client_certificate_and_a_password(no_kafka, tmp_path):
    authority, other = Authority(tmp_path / "ours"), Authority(tmp_path / "other").certificate
    trusted, server, own = authority.certificate, authority.issue("mqtt"), authority.issue("own")
    users, secret = tmp_path / "users", tmp_path / "secret"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "gateway", PASSWORD], check=True)
    secret.write_text(f"{PASSWORD}\n")
    settings = f"certfile {server.certificate}", f"keyfile {server.key}", f"cafile {trusted}"
    settings += "require_certificate true", f"password_file {users}"
    with Mosquitto(tmp_path, *settings) as mqtt:

        def connecting(ca, *flags):
            url = f"mqtts://127.0.0.1:{mqtt.port}"
            flags = "--mqtt", url, "--mqtt-ca", ca, "--mqtt-username", "gateway", *flags
            flags += "--mqtt-cert", own.certificate, "--mqtt-key", own.key
            gateway = Gateway(no_kafka, tmp_path, *flags)
            gateway.variables["COILWATCH_MQTT_PASSWORD"] = f"not-{PASSWORD}"
            return gateway

        with connecting(other, "--mqtt-password-file", secret) as gateway:
            eventually(lambda: "certificate verify failed" in gateway.log.read_text())
        with connecting(trusted) as gateway:
            eventually(lambda: "Not authorized" in gateway.log.read_text())
            assert gateway.metric("gateway_inputs_down", input="mqtt") == 1
        with connecting(trusted, "--mqtt-password-file", secret) as gateway:
            gateway.wait_until_subscribed()
            login = {"auth": {"username": "gateway", "password": PASSWORD}}
            reading = {"time": time.time(), "load_pu": 1}
            mqtt.publish("coilwatch/T1/reading", reading, tls=own.context(), **login)
            eventually(lambda: taken(gateway) == 1)

            assert PASSWORD not in gateway.log.read_text() + gateway.get("/metrics")[1]
