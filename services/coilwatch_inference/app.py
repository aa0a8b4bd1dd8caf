"""The inference service: one bundle behind gRPC."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import structlog

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import add_InferenceServiceServicer_to_server
from coilwatch.models.classifier import Classifier
from coilwatch.schema import protobuf
from coilwatch.schema.verdicts import UNDECIDED
from coilwatch.serving import metrics
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.serving.health import Health, is_recent
from coilwatch.serving.rpc import serve_rpc
from coilwatch.signals.windows import Window

MAX_BATCH = 256

log = structlog.get_logger()


def predict(classifier: Classifier, request: pb.PredictRequest) -> pb.PredictResponse:
    """Answer every window. A malformed one is refused alone, and the rest are classified."""
    answers: dict[int, pb.Prediction] = {}
    windows: dict[int, Window] = {}
    for number, message in enumerate(request.windows):
        try:
            windows[number] = protobuf.read_window(message)
        except BadInputError as error:
            answers[number] = pb.Prediction(refusal=str(error))
    started_s = time.perf_counter()
    predictions = classifier.classify(list(windows.values()))
    # Alerting's probes are empty, and would outnumber the batches of a small fleet.
    if windows:
        took_s = time.perf_counter() - started_s
        metrics.INFERENCE_SECONDS.labels(classifier.architecture).observe(took_s)
    for number, prediction in zip(windows, predictions, strict=True):
        metrics.VERDICTS.labels(classifier.architecture, prediction.label).inc()
        answers[number] = protobuf.write_prediction(prediction)
    return pb.PredictResponse(
        model=classifier.architecture,
        version=classifier.version,
        predictions=[answers[number] for number in sorted(answers)],
    )


class _Servicer:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        # One batch at a time, off the event loop, which stays free to answer health checks.
        self._executor = ThreadPoolExecutor(1)

    async def Predict(
        self,
        request: pb.PredictRequest,
        context: "grpc.aio.ServicerContext[pb.PredictRequest, pb.PredictResponse]",
    ) -> pb.PredictResponse:
        if len(request.windows) > MAX_BATCH:
            reason = f"{len(request.windows)} windows in one request; send at most {MAX_BATCH}"
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, reason)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, predict, self._classifier, request)

    async def show_life(self, health: Health) -> None:
        """Queue behind the batches, so that one which never ends fails the liveness probe."""
        moved_at = time.monotonic()
        health.live = lambda: is_recent(moved_at)
        while True:
            moved_at = await asyncio.wrap_future(self._executor.submit(time.monotonic))
            await asyncio.sleep(1)


async def serve(
    classifier: Classifier, listen: Address, tls: Tls | None, health: Health, stop: asyncio.Event
) -> None:
    log.info("model loaded", model=classifier.architecture, version=classifier.version)
    metrics.MODEL.labels(classifier.architecture, classifier.version).set(1)
    metrics.INFERENCE_SECONDS.labels(classifier.architecture)
    for label in (*classifier.labels, *UNDECIDED):
        metrics.VERDICTS.labels(classifier.architecture, label)
    name = pb.DESCRIPTOR.services_by_name["InferenceService"].full_name
    servicer = _Servicer(classifier)
    pulse = asyncio.create_task(servicer.show_life(health))
    register = partial(add_InferenceServiceServicer_to_server, servicer)
    await serve_rpc(name, register, listen, health, stop, tls)
    pulse.cancel()
