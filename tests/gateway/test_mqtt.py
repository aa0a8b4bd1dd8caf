"""The MQTT session and its security. Kafka is away, so what was taken is in the spool."""

import json
import signal
import subprocess
import time
from pathlib import Path

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.deployment import eventually
from tests.gateway.rig import Gateway, Mosquitto, as_json, hum
from tools.certificates import Authority

PASSWORD = "correct-horse-battery"


def taken(gateway):
    return gateway.metric("gateway_taken_total", input="mqtt")


def refused(gateway):
    return gateway.metric("gateway_refused_total", input="mqtt")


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


def reading():
    return {"time": time.time(), "load_pu": 0.5}


def test_an_asset_that_fills_the_spool_is_refused_aloud_and_stalls_no_other(no_kafka, tmp_path):
    with (
        Mosquitto(tmp_path) as mqtt,
        Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url, "--spool-mb", 1) as gateway,
        mqtt.listening("coilwatch/heavy/refused") as heard,
    ):
        gateway.wait_until_subscribed()
        mqtt.publish("coilwatch/light/reading", reading())
        mqtt.publish("coilwatch/heavy/burst", *[as_json(hum(1))] * 40)
        mqtt.publish("coilwatch/light/reading", reading())

        assert "spool of 1 MB is full" in heard()[1]
        # A burst is two blocks.
        eventually(lambda: taken(gateway) + 2 * refused(gateway) == 82)
        assert gateway.metric("spool_full") == 1


def test_a_mistyped_topic_leaves_a_trace_and_an_old_session_doubles_nothing(no_kafka, tmp_path):
    typos = "T1/readings", "T1/Reading", "T1", "reading", "bay/T1/reading", "T1/reading/"
    with Mosquitto(tmp_path) as mqtt:
        earlier = Client(CallbackAPIVersion.VERSION2, "coilwatch-gateway", clean_session=False)
        earlier.on_subscribe = lambda *_: earlier.disconnect()
        earlier.connect("127.0.0.1", mqtt.port)
        earlier.subscribe("coilwatch/+/reading", 1)
        earlier.loop_forever()
        mqtt.publish("coilwatch/T1/reading", reading())
        with Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url) as gateway:
            gateway.wait_until_subscribed()
            for topic in (*typos, "T1/reading", "T1/last"):
                mqtt.publish(f"coilwatch/{topic}", reading())
            eventually(lambda: "coilwatch/T1/last" in gateway.log.read_text())

            assert (taken(gateway), refused(gateway)) == (2, len(typos) + 1)
            for topic in typos:
                assert f"'coilwatch/{topic}' is not coilwatch/ASSET/FORM" in gateway.log.read_text()


def test_a_broker_that_hangs_up_on_a_refusal_does_not_stop_intake(no_kafka, tmp_path):
    # Mosquitto disconnects a client for a packet over this size, and the refusal is longer.
    with (
        Mosquitto(tmp_path, "allow_anonymous true", "max_packet_size 100") as mqtt,
        Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url) as gateway,
    ):
        gateway.wait_until_subscribed()
        mqtt.publish("coilwatch/T1/reading", {"time": time.time(), "load": 1})
        eventually(lambda: "no answers for an hour" in gateway.log.read_text())
        mqtt.publish("coilwatch/T1/reading", {"time": time.time(), "load": 1}, reading())

        eventually(lambda: taken(gateway) == 1)
        assert refused(gateway) == 2
        assert gateway.log.read_text().count('"subscribed"') == 2


def test_a_broker_that_grants_only_the_three_topics_is_enough(no_kafka, tmp_path):
    rules = [
        {"acltype": "subscribeLiteral", "topic": f"coilwatch/+/{form}", "allow": True}
        for form in ("reading", "burst", "push")
    ]
    security = {
        "defaultACLAccess": dict.fromkeys(
            ("publishClientSend", "publishClientReceive", "unsubscribe"), True
        )
        | {"subscribe": False},
        "clients": [],
        "roles": [{"rolename": "gateway", "acls": rules}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "gateway"}]}],
        "anonymousGroup": "all",
    }
    (tmp_path / "security.json").write_text(json.dumps(security))
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    settings = f"plugin {plugin}", f"plugin_opt_config_file {tmp_path / 'security.json'}"
    with (
        Mosquitto(tmp_path, "allow_anonymous true", *settings) as mqtt,
        Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url) as gateway,
    ):
        gateway.wait_until_subscribed()
        mqtt.publish("coilwatch/T1/reading", reading())

        eventually(lambda: taken(gateway) == 1)
        assert "a mistyped MQTT topic will go unnoticed" in gateway.log.read_text()


def test_the_gateway_outlasts_its_broker_and_takes_no_retained_message(no_kafka, tmp_path):
    mqtt = Mosquitto(tmp_path)
    with Gateway(no_kafka, tmp_path, "--mqtt", mqtt.url) as gateway:
        eventually(lambda: "Connection refused" in gateway.log.read_text())
        with mqtt:
            gateway.wait_until_subscribed()
        eventually(lambda: gateway.metric("gateway_inputs_down", input="mqtt"))
        gateway.process.send_signal(signal.SIGSTOP)
        with mqtt:
            mqtt.publish("coilwatch/old/reading", reading(), retain=True)
            gateway.process.send_signal(signal.SIGCONT)
            gateway.wait_until_subscribed()
            mqtt.publish("coilwatch/new/reading", reading(), retain=True)
            eventually(lambda: gateway.metric("spool_bytes"))

        assert [kept.asset for kept in gateway.spooled()] == ["new"]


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
            mqtt.publish("coilwatch/T1/reading", reading(), tls=own.context(), **login)
            eventually(lambda: taken(gateway) == 1)

            assert PASSWORD not in gateway.log.read_text() + gateway.get("/metrics")[1]
