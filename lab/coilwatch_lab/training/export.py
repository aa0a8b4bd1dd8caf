"""Trained modules to ONNX graphs that take a batch of any size."""

import io
import warnings
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from coilwatch_lab.networks.convnext import Fusion
from coilwatch_lab.networks.distances import ClassDistances

OPSET = 20


class _Source(nn.Module):
    def __init__(self, branch: nn.Module, class_distances: ClassDistances) -> None:
        super().__init__()
        self.branch, self.class_distances = branch, class_distances

    def forward(self, view: Tensor, indicators: Tensor) -> tuple[Tensor, ...]:
        return self.branch(view, indicators), *self.class_distances(indicators)


def export_branch(
    branch: nn.Module, class_distances: ClassDistances, view: Tensor, indicators: Tensor
) -> bytes:
    feed = {"view": view, "indicators": indicators}
    return to_graph(_Source(branch, class_distances), feed, ["embedding", "distances", "novelty"])


def export_fusion(fusion: Fusion) -> bytes:
    feed = {"tokens": torch.zeros(2, 2, fusion.width), "present": torch.ones(2, 2)}
    outputs = ["scores", "weights", "embedding"]
    return to_graph(fusion, feed, outputs, by_source=["tokens", "present", "weights"])


def to_graph(
    module: nn.Module,
    feed: Mapping[str, Tensor],
    outputs: Sequence[str],
    by_source: Sequence[str] = (),
) -> bytes:
    """The first axis of everything is the batch; the second of `by_source` is free too."""
    axes = {name: {0: "windows"} for name in (*feed, *outputs)}
    axes |= {name: {0: "windows", 1: "sources"} for name in by_source}
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the new one takes longer than training does.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(feed.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(feed),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return graph.getvalue()
