"""The charts of a classifier's report."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from coilwatch.features.model_features import Floats
from coilwatch.models.bundle import Epoch
from coilwatch.signals.recipe import CYCLES
from coilwatch_lab.evaluation import Evaluation
from coilwatch_lab.report.figures import COLOURS, GREY, embedded, legible

MAPPED_WINDOWS = 600
LEAST_MAPPED_WINDOWS = 5

_WIDTH = 9.5
_MARKERS = "o^sDvP"
_LEGEND_COLUMNS = 4
_BINS = 10


@embedded
def calibration(scores: Evaluation) -> Figure:
    confidence, right = scores.probabilities.max(axis=1), scores.likeliest == scores.truth
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    used, counts = np.unique(bins, return_counts=True)
    stated, found = ([values[bins == one].mean() for one in used] for values in (confidence, right))
    figure = Figure((_WIDTH, 2.9))
    left, right_axes = figure.subplots(1, 2)
    left.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    left.scatter(stated, found, 14 + 150 * counts / counts.max(), COLOURS[0], clip_on=False)
    left.set(title="Share that was right", ylim=(0, 1.05))
    left.yaxis.set_major_formatter(PercentFormatter(1))
    bars = right_axes.bar((used + 0.5) / _BINS, counts, 0.9 / _BINS, color=COLOURS[0])
    right_axes.bar_label(bars)
    right_axes.set(title="Windows", ylim=(0, counts.max() * 1.12))
    for axes in left, right_axes:
        axes.set(xlabel="Probability given to the likeliest class", xlim=(0, 1.02))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@embedded
def training(curves: Sequence[Sequence[Epoch]]) -> Figure:
    figure = Figure((_WIDTH, 3))
    loss, accuracy = figure.subplots(1, 2)
    for curve in curves:
        steps = [epoch.step for epoch in curve]
        pairs = (
            (loss, [(epoch.loss, epoch.validation_loss) for epoch in curve]),
            (accuracy, [(epoch.accuracy, epoch.validation_accuracy) for epoch in curve]),
        )
        for axes, values in pairs:
            axes.set_prop_cycle(color=COLOURS)
            axes.plot(steps, np.array(values, float), ".-", linewidth=1, markersize=3, alpha=0.8)
    loss.set(title="Loss", xlabel="Step", ylim=(0, None))
    accuracy.set(title="Accuracy", xlabel="Step", ylim=(0, 1.02))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    loss.legend(loss.lines[:2], ["training", "validation"])
    return figure


def mapped_rows(scores: Evaluation) -> NDArray[np.intp]:
    """Choose the windows for t-SNE from the largest fold: each model has a space of its own."""
    rows = np.flatnonzero(scores.folds == np.bincount(scores.folds).argmax())
    return np.random.default_rng(0).permutation(rows)[:MAPPED_WINDOWS]


@embedded
def maps(scores: Evaluation, rows: NDArray[np.intp]) -> Figure:
    truth = scores.truth[rows]
    labels = [one.label for one in scores.classes if one.label in truth]
    figure = Figure((_WIDTH, 3.8 + 0.2 * ceil(len(labels) / _LEGEND_COLUMNS)))
    spaces = {
        "Before: the waveforms": scores.inputs[rows],
        "After: the model's features": StandardScaler().fit_transform(scores.embeddings[rows]),
    }
    for axes, (title, features) in zip(figure.subplots(1, 2), spaces.items(), strict=True):
        perplexity = min(30, (len(rows) - 1) / 3)
        mapper = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
        points = mapper.fit_transform(features)
        dots = [
            axes.scatter(
                *points[truth == label].T,
                s=22,
                color=COLOURS[place % len(COLOURS)],
                marker=_MARKERS[place // len(COLOURS) % len(_MARKERS)],
                alpha=0.8,
                linewidths=0,
            )
            for place, label in enumerate(labels)
        ]
        axes.set(title=title, xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    names = list(map(legible, labels))
    figure.legend(dots, names, loc="outside lower center", ncols=_LEGEND_COLUMNS, markerscale=1.4)
    return figure


@embedded
def attention(scores: Evaluation) -> Figure:
    labels = [one.label for one in scores.classes if one.windows]
    means = np.array([scores.source_weights[scores.truth == one].mean(axis=0) for one in labels])
    figure = Figure((_WIDTH, 0.8 + 0.3 * len(labels)))
    axes = figure.subplots()
    starts = means.cumsum(axis=1) - means
    for kind, shares, start, colour in zip(scores.kinds, means.T, starts.T, COLOURS, strict=False):
        bars = axes.barh(range(len(labels)), shares, left=start, color=colour, label=kind.value)
        written = [f"{share:.0%}" if share >= 0.05 else "" for share in shares]
        ink = "black" if colour == COLOURS[1] else "white"
        axes.bar_label(bars, written, label_type="center", color=ink)
    axes.set_yticks(range(len(labels)), list(map(legible, labels)))
    axes.set(xlim=(0, 1), xticks=[], ylim=(len(labels) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    figure.legend(loc="outside upper center", ncols=len(scores.kinds))
    return figure


@embedded
def waveform(signal: Floats) -> Figure:
    """Draw (channels, points), small and bare."""
    figure = Figure((4, 0.9))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, CYCLES))
    axes.set_prop_cycle(color=COLOURS)
    axes.plot(np.linspace(0, CYCLES, signal.shape[1]), signal.T, linewidth=0.5, rasterized=True)
    axes.set_axis_off()
    return figure
