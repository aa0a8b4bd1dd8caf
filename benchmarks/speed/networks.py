"""Each network's arithmetic and speed, against the machine's rate of matrix multiplication."""

from functools import partial

import click
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.peer_timings import least_ms
from coilwatch.features.model_features import Floats, measure
from coilwatch.features.network_inputs import prepare
from coilwatch.models.classifier import BATCH, open_graph
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks import convnext, gaf_cnn
from coilwatch_lab.presets import PRESETS
from coilwatch_lab.training.export import to_graph
from coilwatch_lab.training.quantising import quantise

_SIDE = 1024
_SOURCES = {
    "gaf": {Kind.VIBRATION: 1},
    "convnext": {Kind.FLUX: 3, Kind.VIBRATION: 1, Kind.ULTRASOUND: 1},
}
_BATCHES = {"default": BATCH, "paper": 4}


class _Named(nn.Module):
    """Gives the graph's nodes the names that they have in a bundle."""

    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, view: Tensor, indicators: Tensor) -> Tensor:
        embedding: Tensor = self.branch(view, indicators)
        return embedding


def _limit_gflops() -> float:
    square = np.ones((_SIDE, _SIDE), np.float32)
    with threadpool_limits(1):
        return 2 * _SIDE**3 / least_ms(partial(np.matmul, square, square), 1) / 1e6


def _served_ms(graph: bytes, feed: dict[str, Floats]) -> float:
    session = open_graph(graph)
    taken = {one.name: feed[one.name] for one in session.get_inputs()}
    return least_ms(partial(session.run, None, taken), len(feed["view"]))


def _branch(architecture: str, name: str, kind: Kind, channels: int) -> list[float]:
    """Return one window's MFLOP, and its ms in eager torch, in onnxruntime, and there in int8."""
    preset, windows = PRESETS[architecture, name], _BATCHES[name]
    signals = np.random.default_rng(0).standard_normal((windows, channels, POINTS), np.float32)
    view, indicators = prepare(preset.view, kind, signals), measure(kind, signals)
    if architecture == "gaf":
        network = _Named(gaf_cnn.GafBranch(preset, view.shape[1:], indicators)).eval()
    else:
        network = _Named(convnext.ConvNeXtBranch(preset, channels, indicators)).eval()
    feed = {"view": view, "indicators": indicators}
    tensors = {key: torch.from_numpy(values) for key, values in feed.items()}
    with FlopCounterMode(display=False) as counter:
        network(**tensors)
    with torch.inference_mode():
        eager_ms = least_ms(partial(network, **tensors), windows)
    graph = to_graph(network, tensors, ["embedding"])
    integral = quantise(graph, feed, least_weights=1)
    int8_ms = np.nan if integral == graph else _served_ms(integral, feed)
    return [counter.get_total_flops() / windows / 1e6, eager_ms, _served_ms(graph, feed), int8_ms]


@click.command("networks")
def command() -> None:
    """The branches alone: eager torch, onnxruntime, int8, and the share of the machine's limit."""
    torch.set_num_threads(1)
    limit = _limit_gflops()
    click.echo(f"The limit: {limit:.0f} GFLOP/s, for float32 matrices of {_SIDE} by {_SIDE}\n")
    click.echo("| Network | MFLOP | Eager, ms | ONNX, ms | int8, ms | Share of the limit |")
    click.echo("|---|---|---|---|---|---|")
    for architecture, name in (key for key in PRESETS if key[1] in _BATCHES):
        each = [_branch(architecture, name, *source) for source in _SOURCES[architecture].items()]
        mflop, eager_ms, onnx_ms, int8_ms = np.sum(each, axis=0)
        figures = (
            f"{x:.3g}" if np.isfinite(x) else "" for x in (mflop, eager_ms, onnx_ms, int8_ms)
        )
        share = mflop / onnx_ms / limit
        click.echo(f"| {architecture}, {name} | {' | '.join(figures)} | {share:.0%} |")
