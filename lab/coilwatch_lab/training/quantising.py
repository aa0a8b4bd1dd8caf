"""Serves a wide network in 8-bit integers, if the user's validation windows show no loss by it."""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
import onnx

from coilwatch.features.model_features import Floats
from coilwatch.models import bundle
from coilwatch.models.bundle import Manifest, Quantising
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import UNKNOWN
from coilwatch_lab.examples import Example
from coilwatch_lab.training.table import Mask, TrainingTable

Graphs = Mapping[str, bytes]

TOLERANCE = 0.005
"""Of the validation windows: the most that accuracy may fall, or `unknown` may grow."""

_WIDE = 500_000
"""Weights in a branch's matrix products. In a narrow one, converting costs more than it saves."""
_CALIBRATION_WINDOWS = 32


def quantise_if_accurate(
    manifest: Manifest,
    graphs: Graphs,
    table: TrainingTable,
    validation: Mask,
    examples: Sequence[Example],
) -> tuple[Manifest, Graphs]:
    """Return the bundle to serve. `examples` are the table's rows."""
    integral = dict(graphs)
    for kind in table.kinds:
        rows = np.flatnonzero(table.present[kind] & ~validation)
        rows = np.random.default_rng(0).permutation(rows)[:_CALIBRATION_WINDOWS]
        feed = {"view": table.views[kind][rows], "indicators": table.indicators[kind][rows]}
        integral[bundle.branch_file(kind)] = quantise(graphs[bundle.branch_file(kind)], feed)
    if integral == graphs:
        return manifest, graphs
    held_out = [examples[row] for row in np.flatnonzero(validation & table.real).tolist()]
    return choose(manifest, graphs, integral, held_out)


def choose(
    manifest: Manifest, exact: Graphs, integral: Graphs, held_out: Sequence[Example]
) -> tuple[Manifest, Graphs]:
    """Judge the windows with each whole bundle, as it would be served, and record the outcome."""
    accuracy, unknown = _score(manifest, exact, held_out)
    int8_accuracy, int8_unknown = _score(manifest, integral, held_out)
    outcome = Quantising(
        windows=len(held_out),
        accuracy=accuracy,
        int8_accuracy=int8_accuracy,
        unknown_share=unknown,
        int8_unknown_share=int8_unknown,
        served=max(accuracy - int8_accuracy, int8_unknown - unknown) <= TOLERANCE,
    )
    graphs = integral if outcome.served else exact
    provenance = manifest.provenance.model_copy(update={"quantising": outcome})
    changes = {"provenance": provenance, "checksums": bundle.checksums(graphs)}
    return manifest.model_copy(update=changes), graphs


def quantise(graph: bytes, feed: Mapping[str, Floats], least_weights: int = _WIDE) -> bytes:
    """Return a wide branch with its products in integers, and any other as it is.

    The scales are fixed from `feed`. Found anew for each batch, they would make a window's verdict
    depend on its neighbours. The class distances, which decide `unknown`, stay exact.
    """
    model = onnx.load_from_string(graph)
    sizes = {weights.name: prod(weights.dims) for weights in model.graph.initializer}
    products = {
        node.name: sizes[node.input[1]]
        for node in model.graph.node
        if node.op_type == "MatMul" and node.name.startswith("/branch/") and node.input[1] in sizes
    }
    if sum(products.values()) < least_weights:
        return graph
    # Not at the top: the classifier must turn onnxruntime's telemetry off first.
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as scratch, _without_advice():
        path = Path(scratch) / "int8.onnx"
        quantization.quantize_static(
            model,
            path,
            _Calibration(feed),
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=list(products),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # With all 8 bits of the weights, sums overflow on processors without VNNI.
            reduce_range=True,
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"]},
        )
        return path.read_bytes()


class _Calibration:
    def __init__(self, feed: Mapping[str, Floats]) -> None:
        rows = range(len(feed["view"]))
        self._feeds = ({name: one[row : row + 1] for name, one in feed.items()} for row in rows)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser writes hints for programmers to the root logger."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def _score(manifest: Manifest, graphs: Graphs, examples: Sequence[Example]) -> tuple[float, float]:
    """Return the accuracy of the likeliest class, and the share of `unknown`."""
    with tempfile.TemporaryDirectory() as scratch:
        checked = manifest.model_copy(update={"checksums": bundle.checksums(graphs)})
        bundle.write_bundle(Path(scratch), checked, graphs)
        predictions = Classifier(Path(scratch)).classify([one.window for one in examples])
    right = [
        max(said.probabilities, key=said.probabilities.__getitem__, default="") == one.label
        for said, one in zip(predictions, examples, strict=True)
    ]
    return float(np.mean(right)), float(np.mean([said.label == UNKNOWN for said in predictions]))
