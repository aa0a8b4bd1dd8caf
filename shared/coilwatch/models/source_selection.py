"""Chooses, of a window's sources and channels, those that a model can judge."""

from collections.abc import Collection

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import top_order
from coilwatch.features.model_features import Floats
from coilwatch.models.bundle import Manifest
from coilwatch.models.inputs import SourceInput, branch_of, relative_sources
from coilwatch.schema.reference_tables import HUM_KINDS, LEAST_ORDER, Reference
from coilwatch.schema.verdicts import BAD_DATA, NOT_APPLICABLE, UNKNOWN
from coilwatch.signals.captures import Capture
from coilwatch.signals.channel_matching import match_channels
from coilwatch.signals.quality import Defect
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind, Source
from coilwatch.signals.windows import Window

_KINDS = tuple(Kind)
_LARGEST_ENERGY = 1e37
"""A sum of squares that float32 can hold. That of a signal with a NaN is not below it."""

Sources = dict[Kind, SourceInput]
"""By branch."""


class SourceSelector:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._is_relative = manifest.view.is_relative
        self.ignores_points_of = frozenset(Kind) - {Kind.ULTRASOUND} if self._is_relative else ()
        """A valid signal of these kinds may have no points: its reference says all."""

    def select(
        self, window: Window, reference: Reference, only: Collection[Kind]
    ) -> tuple[Sources | str, Sources]:
        """Return the valid sources, or with none the verdict, and the clipped ones of any use."""
        self._check(window)
        view = self._manifest.view
        fitting = self._fitting_channels(window.capture)
        fitting = {kind: some for kind, some in fitting.items() if branch_of(kind, view) in only}
        valid, clipped = {}, {}
        for kind, channels in fitting.items():
            spoilt = window.partial.get(kind)
            if spoilt and self._is_relative and kind is not Kind.FLUX:
                channels = tuple(n for n in channels if not spoilt.defects[n]) or channels
            points = spoilt.points if spoilt else window.signals.get(kind)
            if points is None or not _is_finite(signal := _rows(points, channels)):
                continue
            defects = {spoilt.defects[n] for n in channels} - {None} if spoilt else set()
            if not defects:
                valid[kind] = signal
            elif defects == {Defect.CLIPPED} and kind.definition.faults_survive_clipping:
                clipped[kind] = signal
        is_whole = bool(valid.keys() - window.defects.keys())
        otherwise = UNKNOWN if is_whole else BAD_DATA if fitting else NOT_APPLICABLE
        clipped_sources = self._sources(clipped, reference) if clipped else {}
        return self._sources(valid, reference) or otherwise, clipped_sources

    def _fitting_channels(self, capture: Capture) -> dict[Kind, tuple[int, ...]]:
        """Return, for each source that fits the model, which of its channels it takes, in order."""
        matches = {source.kind: self._match(source, capture.line_hz) for source in capture.sources}
        return {kind: match for kind in _KINDS if (match := matches.get(kind))}

    def _match(self, source: Source, line_hz: float) -> tuple[int, ...] | None:
        taken = self._manifest.inputs.get(branch_of(source.kind, self._manifest.view))
        if taken is None:
            return None
        if not self._is_relative or source.kind is Kind.FLUX:
            return match_channels(source, taken.channels, taken.places)
        is_too_slow = source.kind in HUM_KINDS and top_order(source, line_hz) < LEAST_ORDER
        return None if is_too_slow else tuple(range(len(source.channels)))

    def _sources(self, signals: dict[Kind, Floats], reference: Reference) -> Sources:
        if not self._is_relative:
            return {kind: SourceInput(kind, signal) for kind, signal in signals.items()}
        tables = {kind: table for kind, table in reference.items() if kind in signals}
        return relative_sources(signals.get(Kind.ULTRASOUND), tables)

    def _check(self, window: Window) -> None:
        if window.recipe != self._manifest.recipe:
            raise BadInputError(
                f"the window was cut by the recipe {window.recipe[:60]!r}, and the "
                f"{self._manifest.name} model learnt {self._manifest.recipe!r}. Run one version of "
                "Coilwatch everywhere."
            )
        counts = {source.kind: len(source.channels) for source in window.capture.sources}
        for kind, signal in window.signals.items():
            points = 0 if kind in self.ignores_points_of and not signal.size else POINTS
            if signal.shape != (counts.get(kind), points):
                raise BadInputError(
                    f"the window's {kind} is shaped {signal.shape}, and must have {POINTS} points "
                    "for each channel that its capture lists"
                )


def _rows(points: Floats, channels: tuple[int, ...]) -> Floats:
    return points if channels == tuple(range(len(points))) else points[list(channels)]


def _is_finite(signal: Floats) -> bool:
    """A window may come from another program, whose checks are not to be counted on."""
    return not signal.size or bool(np.vdot(signal, signal) < _LARGEST_ENERGY)
