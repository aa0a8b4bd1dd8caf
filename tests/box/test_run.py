"""`coilwatch run` as its users meet it."""

import socket
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import grpc
import pytest

from coilwatch.schema import topics
from coilwatch.signals.readings import Reading
from tests.deploy.containers import fetch
from tests.deployment import PATIENCE_S, eventually
from tests.gateway.rig import blocks_of, hum
from tools.local_box import LocalBox
from tools.services import metric


def test_an_alarm_reaches_the_console_and_the_metrics(box, overheat):
    overheat(box, "bay-7")

    assert "ready" in box.log.read_text().splitlines()
    eventually(lambda: "bay-7" in (fetch(box.url) or ""))
    eventually(lambda: sum(metric([box], "coilwatch_open_alarms")) >= 1)
    assert metric([box], "coilwatch_model_up") == [1, 1]
    assert box.get("/healthz")[0] == 200


def test_it_loads_no_torch_faust_or_aiokafka_and_keeps_its_folder_private(box):
    mapped = Path(f"/proc/{box.process.pid}/maps").read_text()

    assert "onnxruntime" in mapped
    assert "/torch/" not in mapped
    assert "/faust/" not in mapped
    assert "/aiokafka/" not in mapped
    assert box.data.stat().st_mode & 0o077 == 0


def test_a_second_run_on_the_folder_is_refused(box, coilwatch):
    assert "Stop it first" in coilwatch("run", "--data", box.data, status=1).stderr


@pytest.mark.parametrize(
    ("flag", "way_out"), [("--listen", "--open-to-anyone"), ("--console-listen", "--users")]
)
def test_it_is_closed_off_loopback(coilwatch, tmp_path, flag, way_out):
    # The missing map would stop it too, before it opens any socket.
    missing = "--modbus", tmp_path / "missing.csv"
    refused = coilwatch("run", "--data", tmp_path, flag, "0.0.0.0:0", *missing, status=2)

    assert way_out in refused.stderr


def test_a_full_disk_pushes_back_and_it_recovers_by_itself(tmp_path, overheat):
    bursts, answers = [blocks_of(hum(seed=seed), "T1") for seed in range(60)], []
    blocks = [block for burst in bursts for block in burst]

    def send():
        with suppress(grpc.RpcError):
            answers.extend(box.answers(blocks))

    def refusal():
        """A reading that comes while the box is trying its disk again is held instead."""
        with pytest.raises(grpc.RpcError) as ended:
            list(box.answers([Reading("other", time.time_ns(), 0.5)], timeout_s=8))
        return ended.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED and ended.value.details()

    with LocalBox(tmp_path, "--no-models") as box:
        overheat(box, "before")
        box.limit_files(300_000)
        (sender := Thread(target=send)).start()
        eventually(lambda: "spool cannot be written" in box.log.read_text())
        eventually(lambda: "nothing is judged" in box.log.read_text())
        assert "cannot be written" in eventually(refusal)
        assert len(answers) < len(blocks)
        assert box.get("/healthz")[0] == 200
        assert "before" in fetch(box.url)

        box.limit_files()
        sender.join()
        eventually(lambda: "takes samples again" in box.log.read_text())
        assert box.push(blocks[len(answers) :]) == []
        overheat(box, "after")

        eventually(lambda: box.conditions()["T1"]["windows"] == len(bursts))
    assert [alert["asset"] for alert in box.alerts()] == ["before", "after"]
    assert box.records(topics.DEAD_LETTERS) == []


def test_it_tells_systemd_that_it_is_ready_and_alive(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE_S)
        box = LocalBox(tmp_path, "--no-models")
        box.variables["NOTIFY_SOCKET"] = str(tmp_path / "notify")
        with box:
            assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
