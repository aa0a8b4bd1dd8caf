"""Alerting's `ModelClient` on a box: a bundle that can be replaced, called on a thread."""

import asyncio
from collections.abc import Iterable, Sequence

from coilwatch.schema.reference_tables import Reference
from coilwatch.schema.verdicts import Prediction
from coilwatch.serving import metrics
from coilwatch.signals.windows import Window
from coilwatch_inference.served_model import ServedModel


class ThreadedModel:
    answering = True
    absent = False

    def __init__(self, served: ServedModel) -> None:
        self.model = served.name
        self._served = served
        metrics.MODEL_UP.labels(self.model).set(1)
        metrics.NOT_JUDGED.labels(self.model)

    async def predict(
        self, windows: Iterable[Window], references: Sequence[Reference]
    ) -> list[Prediction]:
        batch = list(windows)
        return await asyncio.to_thread(self._classify, batch, references) if batch else []

    def _classify(self, windows: list[Window], references: Sequence[Reference]) -> list[Prediction]:
        with metrics.INFERENCE_SECONDS.labels(self.model).time():
            predictions = self._served.classifier.classify(windows, references)
        for prediction in predictions:
            metrics.VERDICTS.labels(self.model, prediction.label).inc()
        return predictions
