"""One Apache Kafka broker in KRaft mode, from the jars that `make kafka` fetches."""

import socket
import subprocess
import time
from pathlib import Path
from random import SystemRandom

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

    def __init__(self, folder: Path, port: int) -> None:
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

    def _settings(self) -> dict[str, object]:
        controller = f"127.0.0.1:{free_port()}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        }
