"""What each gateway input, HTTP request and operator's command costs, on `coilwatch run`."""

import getpass
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import click
from paho.mqtt import publish

from benchmarks.speed.commands import LOG_FLAGS, timed, write_log
from benchmarks.speed.deployment import cpu_s_of
from benchmarks.speed.traffic import as_floats
from coilwatch.files import write_recording
from coilwatch.schema import protobuf
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording
from coilwatch_cli.bench.workload import Workload, asset_name
from tools.local_box import LocalBox
from tools.local_kafka import free_port, is_listening
from tools.services import metric

_MONITOR = Path(__file__).resolve().parents[2] / "examples" / "senders" / "modbus_monitor.py"
_DECIDED = "coilwatch_sample_to_decision_seconds_count"
_TAKEN = "coilwatch_gateway_taken_total"
_REQUESTS = 20
_PATIENCE_S = 300


def _wait(has_happened: Callable[[], object]) -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    while not has_happened():
        if time.monotonic() > deadline_s:
            raise click.ClickException(f"nothing came of it in {_PATIENCE_S} s")
        time.sleep(0.5)


def _cpu_ms(box: LocalBox, work: Callable[[], object], count: int, counter: str = "") -> str:
    """Return the box's CPU for one of so many, from `work` until the counter has them all."""
    assert box.process
    before_s, counted = cpu_s_of(box.process.pid), sum(metric([box], counter))
    work()
    _wait(lambda: not counter or sum(metric([box], counter)) >= counted + count)
    return f"{1e3 * (cpu_s_of(box.process.pid) - before_s) / count:.2g} ms"


def _as_json(recording: Recording) -> str:
    sources = []
    for track in recording.tracks.values():
        rows = zip(track.source.channels, track.read(0, track.length).tolist(), strict=True)
        channels = [vars(one) | {"samples": [float(f"{x:.6g}") for x in row]} for one, row in rows]
        source = track.source
        sources.append({"kind": source.kind, "rate_hz": source.rate_hz, "channels": channels})
    return json.dumps({"time": time.time() - 1, "line_hz": recording.line_hz, "sources": sources})


def _inputs(box: LocalBox, mqtt: int, drops: Path, assets: int) -> Iterator[tuple[str, str]]:
    workload, numbers = Workload(), range(assets)
    recording, cost = workload.bursts[0][0], partial(_cpu_ms, box)

    def bursts() -> list[protobuf.Sent]:
        return [workload.burst(number, time.time_ns() - 10**9) for number in numbers]

    def by_mqtt(form: str, payloads: Sequence[str | bytes]) -> None:
        topics = (f"coilwatch/{asset_name(number)}/{form}" for number in numbers)
        messages = [(topic, one, 1, False) for topic, one in zip(topics, payloads, strict=False)]
        publish.multiple(list(messages), "127.0.0.1", mqtt)

    def drop() -> None:
        for number in numbers:
            write_recording(recording, hidden := drops / asset_name(number) / ".hidden")
            hidden.rename(hidden.with_name("recording"))

    # An asset's first window costs more, so every input is timed on assets that are known.
    cost(partial(box.push, bursts()), assets, _DECIDED)
    yield "gRPC, a burst of counts", cost(partial(box.push, bursts()), assets, _DECIDED)
    blocks = [b for n in numbers for b in as_floats(workload.burst(n, time.time_ns() - 10**9))]
    yield "gRPC, a burst as three float32 blocks", cost(partial(box.push, blocks), assets, _DECIDED)
    pushes = [protobuf.write_request(one).SerializeToString() for one in bursts()]
    yield "MQTT, a burst of counts", cost(partial(by_mqtt, "push", pushes), assets, _DECIDED)
    texts = [_as_json(recording)] * assets
    yield "MQTT, a burst in JSON", cost(partial(by_mqtt, "burst", texts), assets, _DECIDED)
    yield "The folder, a burst in three WAV files", cost(drop, assets, _DECIDED)
    hot = {"A": 81.5, "B": 84, "C": 80}
    readings = [Reading(asset_name(n), time.time_ns(), 0.8, 1.0, hot) for n in numbers]
    yield "gRPC, a reading", cost(partial(box.push, readings), assets, _TAKEN)
    texts = [json.dumps({"time": time.time(), "load_pu": 0.8, "temperatures_c": hot})] * assets
    yield "MQTT, a reading in JSON", cost(partial(by_mqtt, "reading", texts), assets, _TAKEN)


def _requests(box: LocalBox) -> Iterator[tuple[str, str]]:
    def ask(path: str, times: int) -> None:
        for _ in range(times):
            with urlopen(box.url + path) as answer:
                answer.read()

    paths = ["status", "assets", "alarms", "history", f"asset?asset={asset_name(0)}"]
    for path in ["/", *(f"/api/v1/{one}" for one in [*paths, "trends?asset=history"])]:
        ask(path, 1)
        yield f"`GET {path.split('?')[0]}`", _cpu_ms(box, partial(ask, path, _REQUESTS), _REQUESTS)


def _commands(box: LocalBox, folder: Path, days: int) -> Iterator[tuple[str, str]]:
    run, data = partial(timed, folder=folder), ("--data", box.data)
    log, gateway = write_log(folder / "log.csv", days), ("--gateway", box.address)
    yield "`import`", run("import", log, "--asset", "history", *LOG_FLAGS, *gateway)
    yield "`test-alarm`", run("test-alarm", *data)
    yield "`report`", run("report", "--out", "fleet.html", *data)
    yield "`export`", run("export", "--out", "exported", *data)
    yield "`dead-letters list`", run("dead-letters", "list", *data)
    yield "`backup`", run("backup", "saved.gz", *data)
    yield "`restore`", run("restore", "saved.gz", "--data", "restored")


def _modbus(folder: Path, assets: int, stack: ExitStack) -> tuple[str, str]:
    port = free_port()
    _start([sys.executable, str(_MONITOR), str(port)], port, stack)
    places = [f"temperature_c,{phase},{n},0.1" for n, phase in enumerate("ABC")]
    rows = [f"{asset_name(n)},127.0.0.1:{port},{one}" for n in range(assets) for one in places]
    path = folder / "modbus.csv"
    path.write_text("\n".join(["asset,device,quantity,place,register,scale", *rows]))
    with LocalBox(folder / "polling", "--modbus", path, "--poll-every-s", 1) as box:
        return "Modbus, a reading of three probes", _cpu_ms(box, list, 3 * assets, _TAKEN)


def _start(command: list[str], port: int, stack: ExitStack) -> None:
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    _wait(lambda: is_listening(port))


@click.command("interfaces")
@click.option("--assets", type=click.IntRange(1, 1000), default=500)
@click.option("--days", type=click.IntRange(1), default=90, help="Of the log that is imported.")
@click.option("--settle-s", default=10.0, help="Of the folder, which is scanned five times in it.")
def command(assets: int, days: int, settle_s: float) -> None:
    """Each input, HTTP request and operator's command, on one box. Needs Mosquitto."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder, mqtt = Path(scratch), free_port()
        (drops := folder / "drops").mkdir()
        settings = f"user {getpass.getuser()}\nlistener {mqtt} 127.0.0.1\nallow_anonymous true\n"
        (folder / "mosquitto.conf").write_text(settings)
        _start(["mosquitto", "-c", str(folder / "mosquitto.conf")], mqtt, stack)
        flags = "--mqtt", f"mqtt://127.0.0.1:{mqtt}", "--watch", drops, "--settle-s", settle_s
        with LocalBox(folder / "box", *flags) as box:
            inputs = _inputs(box, mqtt, drops, assets)
            for rows in (inputs, _commands(box, folder, days), _requests(box)):
                for row in rows:
                    click.echo(f"| {' | '.join(row)} |")
        click.echo(f"| {' | '.join(_modbus(folder, assets, stack))} |")
