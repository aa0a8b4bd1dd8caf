"""Calls one inference service. A slow one is waited for; an absent one is done without."""

import asyncio
import time
from collections.abc import Sequence, Set
from math import inf

import grpc
import structlog

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import InferenceServiceStub
from coilwatch.schema import protobuf
from coilwatch.schema.reference_messages import fill_reference
from coilwatch.schema.reference_tables import Reference
from coilwatch.schema.verdicts import Prediction
from coilwatch.serving import metrics
from coilwatch.serving.credentials import Tls
from coilwatch.serving.rpc import open_async_channel
from coilwatch.signals.sources import Kind
from coilwatch.signals.windows import Window

ABSENT_AFTER_S = 10.0
_HUNG_AFTER_S = 30.0
_CALLS_AT_ONCE = 2
"""Enough to keep a model busy. Each holds several copies of its windows."""
_RETRY_S = 0.25
_PROBE_EVERY_S = 2.0
_PROBE_TIMEOUT_S = 5.0
"""Short, so that one replica that hangs does not keep the probes from the others."""

log = structlog.get_logger()


class InferenceClient:
    def __init__(self, model: str, target: str, tls: Tls | None = None) -> None:
        self.model = model
        self.answering = self._is_logged = False
        self._channel = open_async_channel(target, tls)
        self._stub = InferenceServiceStub(self._channel)
        self._turns = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._absent_from = inf
        """By the monotonic clock, unless an answer comes first."""
        self._ignored: Set[Kind] = frozenset()
        """The kinds whose points the model did not need, by its latest answer."""
        metrics.MODEL_UP.labels(model).set_function(lambda: not self.absent)
        metrics.NOT_JUDGED.labels(model)

    @property
    def absent(self) -> bool:
        return time.monotonic() >= self._absent_from

    async def predict(
        self, windows: Sequence[Window], references: Sequence[Reference] = ()
    ) -> list[Prediction | None]:
        """Return a prediction for each window, or None for one that the model did not judge."""
        if not windows:
            return []
        async with self._turns:
            return await self._predict(windows, references)

    async def _predict(
        self, windows: Sequence[Window], references: Sequence[Reference]
    ) -> list[Prediction | None]:
        left_out, give_up_at = self._ignored, inf
        request = _request(windows, references, left_out)
        # A service may answer every probe, and still fail on this batch each time.
        while not self.absent and time.monotonic() < give_up_at:
            response = await self._call(request, _HUNG_AFTER_S)
            if response is None:
                give_up_at = min(give_up_at, time.monotonic() + ABSENT_AFTER_S)
                await asyncio.sleep(_RETRY_S)
            elif left_out <= self._ignored:
                return [self._read(answer, response) for answer in response.predictions]
            else:
                left_out = frozenset()
                request = _request(windows, references, left_out)
        return [None] * len(windows)

    async def keep_probing(self) -> None:
        """Notice the service going or coming back, whether or not any window is waiting."""
        try:
            while True:
                await self._call(pb.PredictRequest(), _PROBE_TIMEOUT_S)
                await asyncio.sleep(_PROBE_EVERY_S if self.answering else _RETRY_S)
        finally:
            await self._channel.close()

    async def _call(
        self, request: pb.PredictRequest, timeout_s: float
    ) -> pb.PredictResponse | None:
        self._allow(_HUNG_AFTER_S)
        try:
            response: pb.PredictResponse = await self._stub.Predict(request, timeout=timeout_s)
        except grpc.aio.AioRpcError as error:
            problem = f"{error.code().name}: {error.details()}"
            if error.code() is not grpc.StatusCode.DEADLINE_EXCEEDED:
                self._allow(ABSENT_AFTER_S)
        else:
            if response.model == self.model:
                self.answering, self._absent_from, self._is_logged = True, inf, False
                self._ignored = protobuf.read_kinds(response.ignores_points_of)
                return response
            problem = f"the service at that address serves {response.model}"
            self._allow(ABSENT_AFTER_S)
        if not self._is_logged:
            log.warning("inference failed", model=self.model, reason=problem)
        self.answering, self._is_logged = False, True
        return None

    def _allow(self, wait_s: float) -> None:
        self._absent_from = min(self._absent_from, time.monotonic() + wait_s)

    def _read(self, answer: pb.Prediction, response: pb.PredictResponse) -> Prediction | None:
        if answer.refusal:
            log.warning("window refused", model=self.model, reason=answer.refusal)
            return None
        try:
            return protobuf.read_prediction(answer, self.model, response.version)
        except ValueError as error:
            log.warning("unusable prediction", model=self.model, reason=str(error))
            return None


def _request(
    windows: Sequence[Window], references: Sequence[Reference], left_out: Set[Kind]
) -> pb.PredictRequest:
    request = pb.PredictRequest()
    for window in windows:
        protobuf.fill_window(request.windows.add(), window, left_out)
    for reference in references:
        fill_reference(request.references.add(), reference)
    return request
