"""Apache Kafka brokers in KRaft mode, from the jars that `make kafka` fetches."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import SystemRandom

from kafka.record import MemoryRecords

from coilwatch.errors import UnavailableError

JARS = Path(__file__).resolve().parent.parent / ".tools" / "kafka"

_START_S = 120
_CLUSTER_ID = "Y29pbHdhdGNoLWxvY2FsMQ"
# A small heap and the quick compiler alone: this broker shares a laptop with six other processes.
_JAVA = (
    "java",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-cp",
    f"{JARS}/*",
)

_claims: list[socket.socket] = []


def free_port() -> int:
    """Return a port that stays free while its server is starting, or down for a restart.

    It lies below those that the system hands to clients. Holding the UDP port of the same number
    keeps other test processes from choosing it.
    """
    while True:
        port, claim = (
            SystemRandom().randrange(20_000, 32_768),
            socket.socket(type=socket.SOCK_DGRAM),
        )
        try:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class LocalKafka:
    """Keeps its records in `folder`, and finds them there when it is started again."""

    def __init__(
        self, folder: Path, port: int, node: int = 1, controllers: Mapping[int, int] | None = None
    ) -> None:
        """`controllers` gives the controller's port of each node of a cluster."""
        self.node = node
        self._controllers = controllers
        self.folder = folder.resolve()
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        if not JARS.is_dir():
            raise UnavailableError(f"{JARS} holds no Kafka jars. Run `make kafka`.")
        if is_listening(self.port):
            raise UnavailableError(f"{self.address} is in use. Is another stack running?")
        self.folder.mkdir(parents=True, exist_ok=True)
        properties = self.folder / "kafka.properties"
        properties.write_text("".join(f"{k}={v}\n" for k, v in self._settings().items()))
        with (self.folder / "kafka.log").open("ab") as log:
            if not (self.folder / "data" / "meta.properties").exists():
                tool = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", properties]
                subprocess.run([*_JAVA, *map(str, tool)], stdout=log, stderr=log, check=True)
            broker = [*_JAVA, "kafka.Kafka", str(properties)]
            self._process = subprocess.Popen(broker, stdout=log, stderr=log, process_group=0)
        deadline = time.monotonic() + _START_S
        while not is_listening(self.port):
            if not self.running or time.monotonic() > deadline:
                raise UnavailableError(f"Kafka did not start; see {self.folder / 'kafka.log'}")
            time.sleep(0.1)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def hang(self) -> None:
        """Stop the process where it is. Its connections stay open, and new ones are accepted."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def cut_log(self, topic: str, partition: int, offset: int) -> None:
        """Drop a killed broker's records from an offset on, as a power cut before a flush does."""
        segment = max((self.folder / "data" / f"{topic}-{partition}").glob("*.log"))
        records, kept = MemoryRecords(segment.read_bytes()), 0
        while (batch := records.next_batch()) and batch.last_offset < offset:
            kept += batch.size_in_bytes
        os.truncate(segment, kept)

    def _signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)

    def _settings(self) -> dict[str, object]:
        controllers = self._controllers or {self.node: free_port()}
        controller, replicas = f"127.0.0.1:{controllers[self.node]}", len(controllers)
        voters = (f"{node}@127.0.0.1:{port}" for node, port in controllers.items())
        return {
            "process.roles": "broker,controller",
            "node.id": self.node,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(voters),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": replicas,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": max(1, replicas - 1),
            # As docs/resilience.md asks: a commit's markers wait this long on a hung broker.
            "request.timeout.ms": 10_000,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        }


class LocalCluster:
    """Brokers that are also the controllers, with every topic replicated on all of them."""

    def __init__(self, folder: Path, size: int) -> None:
        self.folder = folder
        controllers = {node: free_port() for node in range(1, size + 1)}
        self.brokers = [
            LocalKafka(folder / f"broker-{node}", free_port(), node, controllers)
            for node in controllers
        ]
        self.address = ",".join(broker.address for broker in self.brokers)

    def start(self) -> None:
        """Start those that are down, all at once: none listens until most controllers are up."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(LocalKafka.start, [one for one in self.brokers if not one.running]))

    def kill(self) -> None:
        for broker in self.brokers:
            broker.kill()
