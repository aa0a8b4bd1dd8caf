"""`coilwatch run` as a local process on free loopback ports, for tests and benchmarks."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output, Record
from coilwatch.schema.topics import Topic
from coilwatch.serving.rpc import open_channel
from coilwatch.signals.captures import Block, Burst
from coilwatch.signals.readings import Reading
from coilwatch.storage.sqlite_topics import SqliteTopics
from tools.local_kafka import free_port
from tools.services import Service, stop_all

Sendable = Block | Burst | Reading | pb.PushRequest


class LocalBox(Service):
    """Use it in a `with` statement. Its data and its log are in `folder`."""

    def __init__(self, folder: Path, *flags: object, program: Sequence[str] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.console_port = folder / "data", free_port()
        self.store = SqliteTopics(self.data)
        self._program = program or [sys.executable, "-m", "coilwatch_cli"]
        super().__init__("box", list(map(str, flags)), free_port(), folder / "box.log", free_port())

    def __enter__(self) -> Self:
        self.start()
        try:
            self.wait_until_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        stop_all([self])

    @property
    def url(self) -> str:
        """Of the console."""
        return f"http://127.0.0.1:{self.console_port}"

    def start(self) -> None:
        command = [*self._program, "run", "--data", str(self.data), "--listen", self.address]
        command += ["--console-listen", f"127.0.0.1:{self.console_port}"]
        command += ["--metrics", f"127.0.0.1:{self.metrics_port}", *self.arguments]
        with self.log.open("ab") as log:
            environment, folder = os.environ | self.variables, self.data.parent
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=folder, env=environment, process_group=0
            )

    def restart(self) -> None:
        """Kill it with SIGKILL, and wait until it is ready again."""
        self.kill()
        self.__enter__()

    def answers(
        self, items: Iterable[Sendable], timeout_s: float = 600
    ) -> Iterator[pb.PushResponse]:
        requests = (
            i if isinstance(i, pb.PushRequest) else protobuf.write_request(i) for i in items
        )
        with open_channel(self.address, None) as channel:
            yield from GatewayServiceStub(channel).Push(requests, timeout=timeout_s)

    def push(self, items: Iterable[Sendable]) -> list[str]:
        """Send by gRPC, and return any refusals."""
        return [answer.refusal for answer in self.answers(items) if answer.refusal]

    def produce(self, topic: Topic, key: str, value: bytes) -> None:
        publisher = self.store.publisher()
        publisher.publish_all([Output(topic, key.encode(), value)])
        publisher.close()

    def records(self, topic: Topic) -> list[Record]:
        with self.store.reader() as reader:
            return list(reader.read_to_end(topic))

    def alerts(self, **wanted: object) -> list[dict[str, Any]]:
        alerts = (json.loads(record.value) for record in self.records(topics.ALERTS))
        return [a for a in alerts if all(a[field] == value for field, value in wanted.items())]

    def conditions(self) -> dict[str, dict[str, Any]]:
        records = self.records(topics.CONDITION)
        return {record.key.decode(): json.loads(record.value) for record in records if record.value}

    def limit_files(self, size_bytes: int = resource.RLIM_INFINITY) -> None:
        """From now on the kernel fails its writes past this size of a file, as on a full disk."""
        assert self.process
        limits = size_bytes, resource.RLIM_INFINITY
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, limits)
