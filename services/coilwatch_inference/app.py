"""The inference service: one model behind gRPC."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.generated.coilwatch_pb2_grpc import add_InferenceServiceServicer_to_server
from coilwatch.schema import protobuf
from coilwatch.schema.reference_messages import read_reference
from coilwatch.schema.reference_tables import Reference
from coilwatch.serving import metrics
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.serving.health import Health, is_recent
from coilwatch.serving.rpc import serve_rpc
from coilwatch.signals.windows import Window
from coilwatch_inference.served_model import ServedModel

MAX_BATCH = 256


def predict(model: ServedModel, request: pb.PredictRequest) -> pb.PredictResponse:
    """Answer every window. A malformed one is refused alone, and the rest are classified."""
    classifier = model.classifier
    answers: dict[int, pb.Prediction] = {}
    windows: dict[int, Window] = {}
    references: list[Reference] = []
    for number, window in enumerate(request.windows):
        try:
            tables = read_reference(request.references[number]) if request.references else {}
            windows[number] = protobuf.read_window(window, classifier.ignores_points_of)
            references.append(tables)
        except BadInputError as error:
            answers[number] = pb.Prediction(refusal=str(error))
    started_s = time.perf_counter()
    predictions = classifier.classify(list(windows.values()), references)
    # Alerting's probes are empty, and would outnumber the batches of a small fleet.
    if windows:
        took_s = time.perf_counter() - started_s
        metrics.INFERENCE_SECONDS.labels(model.name).observe(took_s)
    for number, prediction in zip(windows, predictions, strict=True):
        metrics.VERDICTS.labels(model.name, prediction.label).inc()
        answers[number] = protobuf.write_prediction(prediction)
    return pb.PredictResponse(
        model=model.name,
        version=classifier.version,
        predictions=[answers[number] for number in sorted(answers)],
        ignores_points_of=protobuf.write_kinds(sorted(classifier.ignores_points_of)),
    )


class _Servicer:
    def __init__(self, model: ServedModel) -> None:
        self._model = model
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
        if len(request.references) not in (0, len(request.windows)):
            reason = "send one reference for each window, or none"
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, reason)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, predict, self._model, request)

    async def report_liveness(self, health: Health) -> None:
        """Queue behind the batches, so that one which never ends fails the liveness probe."""
        responded_at = time.monotonic()
        health.live = lambda: is_recent(responded_at)
        while True:
            responded_at = await asyncio.wrap_future(self._executor.submit(time.monotonic))
            await asyncio.sleep(1)


async def serve(
    model: ServedModel, listen: Address, tls: Tls | None, health: Health, stop: asyncio.Event
) -> None:
    service = pb.DESCRIPTOR.services_by_name["InferenceService"].full_name
    servicer = _Servicer(model)
    register = partial(add_InferenceServiceServicer_to_server, servicer)
    beside = [servicer.report_liveness(health), model.keep_current()]
    serving = serve_rpc(service, register, listen, health, stop, tls)
    tasks = [asyncio.create_task(work) for work in (*beside, serving)]
    ended, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in running:
        task.cancel()
    for task in ended:
        task.result()
