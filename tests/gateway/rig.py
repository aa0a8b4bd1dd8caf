"""A gateway process, Mosquitto and senders, all on loopback ports of the tests' own."""

import getpass
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Queue

import grpc
import numpy as np
from paho.mqtt import publish
from paho.mqtt.client import CallbackAPIVersion, Client
from prometheus_client.parser import text_string_to_metric_families

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf, topics
from coilwatch.serving.rpc import CHANNEL_OPTIONS
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_gateway.forwarding.spool import Spool
from tests.deployment import PATIENCE_S, eventually
from tools.local_kafka import free_port, is_listening
from tools.services import Service, stop_all

ROOT = Path(__file__).resolve().parents[2]
SENDERS = ROOT / "examples" / "senders"
SOURCES = (
    Source(Kind.FLUX, 2_000.0, (Channel("top", "mT"), Channel("bottom", "mT"))),
    Source(Kind.VIBRATION, 12_800.0, (Channel("core", "g"),)),
)


def hum(seconds=0.2, seed=0, sources=SOURCES, line_hz=50.0):
    """Return a recording of which no two windows are alike."""
    random = np.random.default_rng(seed)
    tracks = {}
    for source in sources:
        length = int(np.ceil((seconds + source.lead_ns / 1e9) * source.rate_hz))
        tone = np.sin(4 * np.pi * line_hz * np.arange(length) / source.rate_hz)
        noise = random.normal(0, 0.1, (len(source.channels), length))
        tracks[source.kind] = Track.of(source, tone + noise)
    return Recording("hum", line_hz, tracks)


def blocks_of(recording, asset, block_s=0.25):
    origin_ns = time.time_ns() - round(recording.duration_s * 1e9)
    return [block for _, block in recording.blocks(recording.capture(asset, origin_ns), block_s)]


def as_json(recording):
    def source(track):
        rows = track.read(0, track.length).tolist()
        described = zip(track.source.channels, rows, strict=True)
        channels = [vars(channel) | {"samples": row} for channel, row in described]
        return {"kind": track.source.kind, "rate_hz": track.source.rate_hz, "channels": channels}

    sources = [source(track) for track in recording.tracks.values()]
    return {"time": time.time() - 5, "line_hz": recording.line_hz, "sources": sources}


def run_sender(name, *arguments):
    subprocess.run([sys.executable, SENDERS / name, *map(str, arguments)], check=True)


class Gateway(Service):
    def __init__(self, cluster, folder, *flags):
        self.spool = folder / "spool"
        arguments = ["gateway", "--brokers", cluster.brokers, "--prefix", cluster.prefix]
        arguments += map(str, ("--spool", self.spool, *flags))
        super().__init__("gateway", arguments, free_port(), folder / "gateway.log", free_port())

    def __enter__(self):
        self.start()
        self.wait_until_ready()
        return self

    def __exit__(self, *_):
        # What came before it had reached Kafka is in the spool, and would stay there.
        deadline_s = time.monotonic() + 15
        while self.metric("spool_bytes") and time.monotonic() < deadline_s:
            if "Kafka takes nothing" in self.log.read_text():
                break
            time.sleep(0.1)
        stop_all([self])
        print(self.log.read_text()[-6000:])
        assert "Traceback" not in self.log.read_text()

    def restart(self):
        self.kill()
        self.__enter__()

    def answers(self, items):
        requests = (
            i if isinstance(i, pb.PushRequest) else protobuf.write_request(i) for i in items
        )
        with grpc.insecure_channel(self.address, CHANNEL_OPTIONS) as channel:
            yield from GatewayServiceStub(channel).Push(requests, timeout=PATIENCE_S)

    def push(self, items):
        """Return each request's refusal, which is empty if it is safe."""
        answers = list(self.answers(items))
        assert [answer.request for answer in answers] == list(range(len(answers)))
        return [answer.refusal for answer in answers]

    def metric(self, name, **labels):
        status, text = self.get("/metrics")
        families = text_string_to_metric_families(text if status == 200 else "")
        samples = (sample for family in families for sample in family.samples)
        wanted = f"coilwatch_{name}", labels
        return next((s.value for s in samples if (s.name, s.labels) == wanted), None)

    def limit_files(self, size_bytes=resource.RLIM_INFINITY):
        """From now on the kernel lets none of its files grow past this size."""
        resource.prlimit(
            self.process.pid, resource.RLIMIT_FSIZE, (size_bytes, resource.RLIM_INFINITY)
        )

    def wait_until_subscribed(self):
        eventually(lambda: self.metric("gateway_inputs_down", input="mqtt") == 0)

    def spooled(self):
        """Kill it, and return the blocks and readings that it left on disk."""
        self.kill()
        with closing(Spool(self.spool)) as spool:
            outputs = [record.output for record in spool.oldest(10**9, 10**12)]
        return [protobuf.read_sample_record(o.value) for o in outputs if o.topic == topics.SAMPLES]


class Mosquitto:
    def __init__(self, folder, *settings):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file = folder / "mosquitto.conf"
        lines = f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"
        self._file.write_text("\n".join((*lines, *(settings or ["allow_anonymous true"]), "")))

    def __enter__(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Mosquitto is missing. Run `make setup`."
        self._process = subprocess.Popen([program, "-c", self._file], stderr=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def publish(self, topic, *payloads, retain=False, **connection):
        encoded = (p if isinstance(p, bytes) else json.dumps(p) for p in payloads)
        messages = [(topic, payload, 1, retain) for payload in encoded]
        publish.multiple(messages, "127.0.0.1", self.port, **connection)

    @contextmanager
    def listening(self, *topics):
        """Yield a function that waits for the next message, and returns its topic and text."""
        heard, client = Queue(), Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: heard.put("subscribed")
        client.on_message = lambda _, __, m: heard.put((m.topic, m.payload.decode()))
        client.connect("127.0.0.1", self.port)
        client.subscribe([(topic, 0) for topic in topics])
        client.loop_start()
        heard.get(timeout=PATIENCE_S)
        try:
            yield lambda: heard.get(timeout=PATIENCE_S)
        finally:
            client.disconnect()


@contextmanager
def modbus_monitor(port):
    command = [sys.executable, SENDERS / "modbus_monitor.py", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def samples_of(deployment, asset):
    records = deployment.records(topics.SAMPLES)
    return [protobuf.read_sample_record(r.value) for r in records if r.key == asset.encode()]


def windows_of(deployment, asset, count):
    def found():
        windows = [window for window in deployment.windows() if window.asset == asset]
        return len(windows) >= count and windows

    return eventually(found)


def identity(block):
    return block.capture.key, block.kind, block.first_sample, block.samples.tobytes()


def assert_same_signals(windows, expected, tolerance=0):
    expected = list(expected)
    assert len(windows) == len(expected) > 0
    for window, wanted in zip(windows, expected, strict=True):
        assert not window.defects
        assert window.signals.keys() == wanted.signals.keys()
        for kind, signal in wanted.signals.items():
            np.testing.assert_allclose(window.signals[kind], signal, rtol=0, atol=tolerance)
