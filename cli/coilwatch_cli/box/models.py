"""Alerting's `ModelClient` on a box: a bundle that can be replaced, called on a thread."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor

from coilwatch.schema.reference_tables import Reference
from coilwatch.schema.verdicts import Prediction
from coilwatch.serving import metrics
from coilwatch.signals.windows import Window
from coilwatch_inference.served_model import ServedModel


class ThreadedModel:
    answering = True
    absent = False

    def __init__(self, served: ServedModel, thread: Executor) -> None:
        """The models share one thread: on two, they would only take the interpreter in turns."""
        self.model = served.name
        self._served, self._thread = served, thread
        metrics.MODEL_UP.labels(self.model).set(1)
        metrics.NOT_JUDGED.labels(self.model)

    async def predict(
        self, windows: Sequence[Window], references: Sequence[Reference]
    ) -> list[Prediction]:
        if not windows:
            return []
        return await asyncio.wrap_future(self._thread.submit(self._classify, windows, references))

    def _classify(
        self, windows: Sequence[Window], references: Sequence[Reference]
    ) -> list[Prediction]:
        with metrics.INFERENCE_SECONDS.labels(self.model).time():
            predictions = self._served.classifier.classify(windows, references)
        for prediction in predictions:
            metrics.VERDICTS.labels(self.model, prediction.label).inc()
        return predictions
