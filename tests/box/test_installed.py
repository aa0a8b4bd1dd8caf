"""Real recordings into a box that was installed from a wheel, and the same through Kafka."""

import shutil
import sys
import time

from coilwatch.files import ReadOptions, open_recording, read_manifest
from coilwatch.schema import protobuf
from tests.deployment import eventually
from tests.gateway.rig import Mosquitto
from tests.test_installing import ROOT, UV, built_wheel, run
from tools.local_box import LocalBox
from tools.services import metric

FLAGS = "--signal", "ultrasound", "--line-hz", 60
QUICK = {"COILWATCH_COMMISSIONING_DAYS": "0", "COILWATCH_COMMISSIONING_VOTES": "20"}


def install(folder):
    python, pins = folder / "venv/bin/python", ["--constraints", ROOT / "constraints.txt"]
    run(*UV, "venv", "--python", sys.executable, "venv", folder=folder)
    run(*UV, "pip", "install", "--python", python, *pins, built_wheel(folder), folder=folder)
    return folder / "venv/bin/coilwatch"


def blocks_of(paths, asset):
    options = ReadOptions.from_flags(signal=["ultrasound"], line_hz=60)
    start_ns = time.time_ns() - len(paths) * 10**9
    for number, recording in enumerate(open_recording(path, options) for path in paths):
        capture = recording.capture(asset, start_ns + number * 10**9)
        yield from (block for _, block in recording.blocks(capture))


def test_a_discharge_raises_its_alarm_by_each_input_and_as_through_kafka(
    recordings, deploy, tmp_path
):
    entries = read_manifest(recordings / "discharge-ultrasound" / "manifest.csv")
    healthy = [entry.path for entry in entries if entry.label == "normal"]
    paths = healthy + [entry.path for entry in entries if entry.label == "corona"][:6]
    sent = list(blocks_of(paths, "grpc"))
    command = install(tmp_path)
    for asset, files in (("folder", paths), ("healthy", healthy)):
        (drops := tmp_path / "drops" / asset).mkdir(parents=True)
        for number, path in enumerate(files):
            shutil.copyfile(path, drops / f"{number:03}{path.suffix}")

    with Mosquitto(tmp_path) as mqtt:
        inputs = "--mqtt", mqtt.url, "--watch", tmp_path / "drops", "--settle-s", 0.3
        box = LocalBox(tmp_path, *inputs, *FLAGS, program=[command])
        # Nothing is on this path but the installed commands, and so no Java.
        box.variables = QUICK | {"PATH": str(command.parent), "JAVA_HOME": "", "PYTHONPATH": ""}
        with box:
            eventually(lambda: not any(metric([box], "coilwatch_gateway_inputs_down")))
            assert box.push(sent) == []
            requests = map(protobuf.write_request, blocks_of(paths, "mqtt"))
            mqtt.publish("coilwatch/mqtt/push", *(one.SerializeToString() for one in requests))
            judged = "coilwatch_sample_to_decision_seconds_count"
            eventually(lambda: metric([box], judged) == [3 * len(paths) + len(healthy)])

    with deploy(**QUICK).start("gaf", "convnext", "windowing", "alerting") as kafka:
        kafka.send(sent)
        kafka.wait_until_judged({block.capture for block in sent})
        through_kafka = kafka.alerts()

    raised = box.alerts(event="raised", category="transformer")
    assert {alert["asset"] for alert in raised} == {"folder", "grpc", "mqtt"}
    assert len(raised) == 3 * len({alert["condition"] for alert in raised})
    assert box.alerts(asset="healthy") == []
    assert list(map(decided, box.alerts(asset="grpc"))) == list(map(decided, through_kafka))


def decided(alert):
    fields = "id", "incident", "sequence", "event", "condition", "severity", "time"
    return [alert[name] for name in fields] + [alert["evidence"][n] for n in ("summary", "windows")]
