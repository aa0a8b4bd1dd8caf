"""The report that sets real and generated windows side by side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import signal

from coilwatch.features.model_features import Floats
from coilwatch.reports.page import render, write_page
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.diffusion.fidelity import COPY_DISTANCE, Fidelity
from coilwatch_lab.diffusion.preview import Comparison
from coilwatch_lab.report.figures import COLOURS, embedded

_POINTS_A_CYCLE = POINTS // CYCLES
_SHOWN_DB = 60
_MOST_DRAWN = 40
"""Classes times sources. Each figure takes a third of a second."""


def write_generation_report(
    comparisons: Sequence[Comparison], design: Design, path: Path, data: str, simulated: bool
) -> None:
    page = render(
        "generation.html",
        "coilwatch_lab.report",
        data=data,
        simulated=simulated,
        design=design,
        comparisons=comparisons,
        figures=[
            (comparison, _side_by_side(comparison)) for comparison in comparisons[:_MOST_DRAWN]
        ],
        copy_distance=COPY_DISTANCE,
        median=np.median,
    )
    write_page(path, page)


@embedded
def _side_by_side(comparison: Comparison) -> Figure:
    figure = Figure(figsize=(9.6, 5.4), layout="none")  # type: ignore[arg-type]
    axes = figure.subplots(3, 2, height_ratios=[1, 1, 1.3])
    figure.subplots_adjust(0.075, 0.085, 0.99, 0.92, wspace=0.18, hspace=0.75)
    sides = {"Real": comparison.real, "Generated": comparison.generated}
    loudest = _spectrogram(comparison.real[0, 0]).max()
    axes[0, 1].sharey(axes[0, 0])
    for column, (name, windows) in enumerate(sides.items()):
        wave, image, colour = axes[0, column], axes[1, column], COLOURS[column]
        cycles = np.arange(POINTS) / _POINTS_A_CYCLE
        wave.plot(cycles, windows[0, 0], color=colour, linewidth=0.5, rasterized=True)
        wave.set(title=f"{name} waveform", xlim=(0, CYCLES))
        image.imshow(
            _spectrogram(windows[0, 0]),
            origin="lower",
            aspect="auto",
            extent=(0, CYCLES, 0, _POINTS_A_CYCLE / 2),
            vmin=loudest - _SHOWN_DB,
            vmax=loudest,
            interpolation="none",
        )
        image.set(title=f"{name} spectrogram", xlabel="Line cycles", ylabel="Harmonic")
    _spectra(axes[2, 0], sides)
    _distances(axes[2, 1], comparison.fidelity)
    return figure


def _spectrogram(wave: Floats) -> Floats:
    return _decibels(signal.spectrogram(wave, window="hann", nperseg=64, noverlap=48)[2])


def _spectra(axes: Axes, sides: dict[str, Floats]) -> None:
    for colour, (name, windows) in zip(COLOURS, sides.items(), strict=False):
        orders, power = signal.welch(windows[:, 0], _POINTS_A_CYCLE, nperseg=POINTS // 2)
        levels = _decibels(power.mean(axis=0))
        axes.plot(orders, levels, color=colour, linewidth=0.8, label=name)
    axes.set(title="Mean spectrum", xlabel="Harmonic of the line frequency", ylabel="dB")
    axes.set_ylim(bottom=max(axes.get_ylim()[0], levels.max() - 1.5 * _SHOWN_DB))
    axes.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 0.95))


def _distances(axes: Axes, fidelity: Fidelity) -> None:
    for row, found in enumerate([fidelity.real_nearest, fidelity.nearest]):
        axes.plot(found, np.full(len(found), row), "|", color=COLOURS[row], markersize=16)
    axes.set(title="Distance to the nearest other training window", xlim=(-0.03, 1.45))
    axes.set(xlabel="0 is a copy, 1.4 is unrelated", ylim=(1.7, -0.7))
    axes.set_yticks([0, 1], ["Real", "Generated"])


def _decibels(power: Floats) -> Floats:
    levels: Floats = 10 * np.log10(power + np.float32(1e-30))
    return levels
