"""From a window to the inputs of a model's branches. Training and serving both come here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coilwatch.features.gaf import pixel_means
from coilwatch.features.model_features import Floats, Scaled, measure
from coilwatch.features.network_inputs import View, prepare
from coilwatch.models import relative_inputs
from coilwatch.schema.reference_tables import COLUMNS, HUM_KINDS, Reference, Row, Table
from coilwatch.signals.sources import Kind

_NO_TABLE = np.full((len(Row), len(COLUMNS[Kind.ULTRASOUND])), np.nan, np.float16)


@dataclass(frozen=True, eq=False)
class SourceInput:
    """What one branch takes of one window."""

    kind: Kind
    points: Floats | None = None
    """(channels, POINTS). A relative model takes those of ultrasound alone."""
    table: Table | None = None


def branch_of(kind: Kind, view: View) -> Kind:
    """A relative model judges a microphone's hum as it does an accelerometer's."""
    return Kind.VIBRATION if view.is_relative and kind in HUM_KINDS else kind


def relative_sources(ultrasound: Floats | None, reference: Reference) -> dict[Kind, SourceInput]:
    """Return the inputs by branch. Only ultrasound can be judged with no table."""
    sources = {
        branch_of(kind, View.CHANGE): SourceInput(kind, table=reference[kind])
        for kind in (Kind.FLUX, *HUM_KINDS)
        if kind in reference
    }
    if ultrasound is not None:
        if len(ultrasound) > 1:
            pattern, chance = relative_inputs.line_pattern(ultrasound)
            ultrasound = ultrasound[[np.argmax(pattern - chance)]]
        table = reference.get(Kind.ULTRASOUND)
        sources[Kind.ULTRASOUND] = SourceInput(Kind.ULTRASOUND, ultrasound, table)
    return sources


def network_feed(view: View, branch: Kind, sources: Sequence[SourceInput]) -> dict[str, Floats]:
    """Return the `view` and the `indicators` of several windows."""
    if not view.is_relative:
        scaled = Scaled.of(_points(sources))
        return {"view": prepare(view, branch, scaled), "indicators": measure(branch, scaled)}
    tables = np.array([_NO_TABLE if s.table is None else s.table for s in sources], np.float32)
    if branch is Kind.FLUX:
        series, indicators = relative_inputs.flux_inputs(tables)
        imaged = series[:, :1]
    elif branch is Kind.ULTRASOUND:
        series, indicators = relative_inputs.ultrasound_inputs(_points(sources)[:, 0], tables)
        imaged = series[:, [0, 3]].reshape(len(series), 2, -1, 2).mean(axis=3) / 2
    else:
        is_airborne = np.array([one.kind is Kind.SOUND for one in sources], np.float32)
        series, indicators = relative_inputs.hum_inputs(tables, is_airborne)
        imaged = np.stack([series[:, 0, ::2], series[:, 0, 1::2]], axis=1)
    if view is View.CHANGE_FIELDS:
        # A fixed scale, where the paper's would stretch the least change to fill the field.
        series = pixel_means(np.tanh(imaged), imaged.shape[2])
    return {"view": series, "indicators": indicators}


def _points(sources: Sequence[SourceInput]) -> Floats:
    return np.array([one.points for one in sources], np.float32)
