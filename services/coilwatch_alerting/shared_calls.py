"""Lets the partitions of one replica share their calls to a model."""

from collections.abc import Sequence

from coilwatch.schema.reference_tables import Reference
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.windows import Window
from coilwatch.stream.batcher import Batcher, split
from coilwatch_alerting.processor import ModelClient

_MOST_WINDOWS = 128
_MOST_CHANNELS = 1024
"""8 MiB of points."""

_Call = tuple[Sequence[Window], Sequence[Reference]]


class SharedCalls:
    """A `ModelClient` that joins the calls of a moment, since a call costs as much as 3 windows."""

    def __init__(self, client: ModelClient) -> None:
        self.model = client.model
        self._client = client
        self._calls = Batcher(self._predict_all, _share_of)

    @property
    def answering(self) -> bool:
        return self._client.answering

    @property
    def absent(self) -> bool:
        return self._client.absent

    async def predict(
        self, windows: Sequence[Window], references: Sequence[Reference]
    ) -> Sequence[Prediction | None]:
        return await self._calls.submit((windows, references)) if windows else []

    async def _predict_all(self, calls: Sequence[_Call]) -> list[list[Prediction | None]]:
        joined = [window for windows, _ in calls for window in windows]
        references = [one for _, references in calls for one in references]
        answers = await self._client.predict(joined, references)
        if len(answers) != len(joined):
            raise ValueError(f"{len(answers)} predictions for {len(joined)} windows")
        return split(answers, (windows for windows, _ in calls))


def _share_of(call: _Call) -> float:
    windows, _ = call
    channels = sum(len(one.channels) for window in windows for one in window.capture.sources)
    return max(len(windows) / _MOST_WINDOWS, channels / _MOST_CHANNELS)
