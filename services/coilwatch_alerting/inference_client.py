"""Calls one inference service. A slow one is waited for; an absent one is done without."""

import asyncio
import time
from collections.abc import Sequence

import grpc
import structlog

from coilwatch import wire
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import InferenceServiceStub
from coilwatch.predictions import Prediction
from coilwatch.serving import metrics
from coilwatch.serving.rpc import CHANNEL_OPTIONS

ABSENT_AFTER_S = 10.0
_HUNG_AFTER_S = 30.0
_RETRY_S = 0.25
_PROBE_EVERY_S = 2.0

log = structlog.get_logger()


class InferenceClient:
    def __init__(self, model: str, target: str) -> None:
        self.model = model
        self.answering = False
        self._channel = grpc.aio.insecure_channel(target, CHANNEL_OPTIONS)
        self._stub = InferenceServiceStub(self._channel)
        self._failing_since: float | None = None
        metrics.MODEL_UP.labels(model).set_function(lambda: not self.absent)
        metrics.NOT_JUDGED.labels(model)

    @property
    def absent(self) -> bool:
        since = self._failing_since
        return since is not None and time.monotonic() - since >= ABSENT_AFTER_S

    async def predict(self, windows: Sequence[pb.Window]) -> list[Prediction | None]:
        """Return a prediction for each window, or None for one that the model did not judge."""
        request = pb.PredictRequest(windows=windows)
        predictions: list[Prediction | None] = [None] * len(windows)
        while windows and not self.absent:
            if response := await self._call(request):
                predictions = [self._read(answer, response) for answer in response.predictions]
                break
            await asyncio.sleep(_RETRY_S)
        metrics.NOT_JUDGED.labels(self.model).inc(predictions.count(None))
        return predictions

    async def keep_probing(self) -> None:
        """Notice the service going or coming back, whether or not any window is waiting."""
        try:
            while True:
                await self._call(pb.PredictRequest())
                await asyncio.sleep(_PROBE_EVERY_S if self.answering else _RETRY_S)
        finally:
            await self._channel.close()

    async def _call(self, request: pb.PredictRequest) -> pb.PredictResponse | None:
        started = time.monotonic()
        try:
            response: pb.PredictResponse = await self._stub.Predict(request, timeout=_HUNG_AFTER_S)
        except grpc.aio.AioRpcError as error:
            problem = f"{error.code().name}: {error.details()}"
        else:
            if response.model == self.model:
                self.answering, self._failing_since = True, None
                return response
            problem = f"the service at that address serves {response.model}"
        if self._failing_since is None:
            log.warning("inference failed", model=self.model, reason=problem)
            self.answering, self._failing_since = False, started
        return None

    def _read(self, answer: pb.Prediction, response: pb.PredictResponse) -> Prediction | None:
        if answer.refusal:
            log.warning("window refused", model=self.model, reason=answer.refusal)
            return None
        return wire.read_prediction(answer, self.model, response.version)
