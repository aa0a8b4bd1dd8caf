"""A sender that keeps the gateway's contract: what has no answer is sent again, in order."""

import time
from collections.abc import Iterator
from itertools import count
from threading import Condition, Event, Thread

import grpc

from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.generated.coilwatch_pb2_grpc import GatewayServiceStub
from coilwatch.schema import protobuf
from coilwatch.serving.rpc import open_channel
from coilwatch.signals.captures import Block
from coilwatch.signals.readings import Reading

_RETRY_S = 0.2


class Sender:
    def __init__(self, gateway: str) -> None:
        self.refusals: list[str] = []
        self._channel = open_channel(gateway, None)
        self._unanswered: dict[int, PushRequest] = {}
        self._sent = self._answered = 0
        self._changed = Condition()
        self._closed = False
        self._thread = Thread(target=self._push, daemon=True)
        self._thread.start()

    def send(self, item: Block | Reading) -> None:
        with self._changed:
            self._unanswered[self._sent] = protobuf.write_request(item)
            self._sent += 1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._channel.close()
        self._thread.join()

    def _push(self) -> None:
        while True:
            broken = Event()
            with self._changed:
                if self._closed:
                    return
                requests = self._requests(self._answered, broken)
                responses = GatewayServiceStub(self._channel).Push(requests)
            try:
                for response in responses:
                    self.refusals += [response.refusal] if response.refusal else []
                    del self._unanswered[self._answered]
                    self._answered += 1
            except grpc.RpcError:
                with self._changed:
                    broken.set()
                    self._changed.notify_all()
                time.sleep(_RETRY_S)

    def _requests(self, first: int, broken: Event) -> Iterator[PushRequest]:
        for number in count(first):
            with self._changed:
                while number >= self._sent and not broken.is_set():
                    self._changed.wait()
                if broken.is_set():
                    return
                request = self._unanswered[number]
            yield request
