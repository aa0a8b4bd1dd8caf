"""Turns the models' predictions into votes, and keeps what each model said last."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from math import isfinite

from coilwatch.baseline.reference import reference_of
from coilwatch.schema.alarms import Opinion
from coilwatch.schema.conditions import ARC, Category, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.schema.reference_tables import NO_REFERENCE, Reference
from coilwatch.schema.verdicts import NOT_APPLICABLE, UNKNOWN, Prediction
from coilwatch.signals.captures import is_name
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import votes
from coilwatch_alerting.rules.clocks import Timing
from coilwatch_alerting.rules.policy import ARC_CONFIDENCE, ARC_WINDOWS
from coilwatch_alerting.rules.voting import Vote, detector_key, layout_of, sensor_name
from coilwatch_alerting.state import Asset

_VOTES_SHOWN = 5


def is_well_formed(prediction: Prediction) -> bool:
    numbers = prediction.confidence + sum(prediction.source_weights.values())
    return is_name(prediction.label) and is_name(prediction.version or "-") and isfinite(numbers)


def by_model(predictions: Iterable[Prediction]) -> dict[str, Prediction]:
    return {p.model: p for p in predictions if p.label != NOT_APPLICABLE and is_well_formed(p)}


def reference_for(asset: Asset, window: Window, indicators: Mapping[str, float]) -> Reference:
    """Return what the models judge a window against. A baseline that fails costs only that.

    No reading is used: the models are asked before the batch's own readings are taken in.
    """
    if (baseline := asset.baselines.get(layout_of(window.capture))) is None:
        return NO_REFERENCE
    try:
        return reference_of(baseline, window.capture, indicators)
    except (ValueError, ArithmeticError):
        return NO_REFERENCE


def ballot_label(asset: Asset, layout_id: str, prediction: Prediction) -> str:
    """Return the label that a prediction counts as.

    Some healthy units look slightly faulty all their lives, so repetition proves nothing. A
    tentative fault counts only if the unit has also changed in a way that fits it, or if the model
    has already found it. And a model speaks of the transformer, never of the monitoring.
    """
    label = prediction.label
    if meaning_of(label).category is not Category.TRANSFORMER:
        return UNKNOWN
    if not prediction.tentative:
        return label
    baseline = asset.state.baselines.get(layout_id)
    is_borne_out = baseline is not None and label in baseline.likely_causes
    is_found = asset.state.debouncer.has_found(label, detector_key(prediction.model, layout_id))
    return label if is_borne_out or is_found else UNKNOWN


def note_opinions(
    asset: Asset,
    window: Window,
    predictions: Mapping[str, Prediction],
    decided: Mapping[str, str],
    time_ns: int,
) -> None:
    """Count the sure arc windows in a row, and note each opinion that decides a vote."""
    id_ = layout_of(window.capture)
    layout = asset.state.layouts[id_]
    for model, prediction in predictions.items():
        streak = layout.arc_streaks.pop(model, 0) + 1
        if prediction.confidence >= ARC_CONFIDENCE and ballot_label(asset, id_, prediction) == ARC:
            layout.arc_streaks[model] = streak
        earlier = layout.opinions.get(model)
        if earlier and asset.timing is Timing.OUT_OF_ORDER:
            continue
        if model in decided or layout.arc_streaks.get(model) == ARC_WINDOWS:
            cast = [
                *(earlier.votes if earlier else ()),
                *([decided[model]] if model in decided else ()),
            ]
            layout.opinions[model] = _opinion(prediction, decided.get(model), cast, time_ns)


def cast_votes(
    asset: Asset,
    window: Window,
    predictions: Mapping[str, Prediction],
    decided: Mapping[str, str],
    time_ns: int,
    now_ns: int,
) -> None:
    id_ = layout_of(window.capture)
    for model, prediction in predictions.items():
        # A model may name a fault from a clipped source, or from a source's valid channels.
        kinds = window.signals.keys() | (window.partial.keys() & prediction.source_weights.keys())
        sensors = frozenset(sensor_name(window.capture.source(kind)) for kind in kinds)
        vote = Vote(model, id_, sensors, decided.get(model, UNKNOWN), time_ns, window.id)
        if model in decided:
            votes.cast(asset, vote, asset.policy.rule, now_ns, window=window)
        if asset.state.layouts[id_].arc_streaks.get(model) == ARC_WINDOWS:
            votes.confirm(asset, replace(vote, label=ARC), window, now_ns)


def withdraw_others(asset: Asset, models: Collection[str]) -> None:
    """Forget what models that are no longer called have said. Their alarms stay, and go stale."""
    debouncer = asset.state.debouncer
    for id_, layout in asset.state.layouts.items():
        for model in layout.opinions.keys() - models:
            key = detector_key(model, id_)
            del layout.opinions[model]
            layout.arc_streaks.pop(model, None)
            debouncer.votes.pop(key, None)
            debouncer.doubts.pop(key, None)
            for detections in debouncer.detections.values():
                if key in detections:
                    detections[key].judged_ns = 0
            asset.pending.changed = True


def _opinion(prediction: Prediction, vote: str | None, cast: list[str], time_ns: int) -> Opinion:
    """A split ballot is `unknown`, whatever its last window was called."""
    is_split = vote == UNKNOWN and not prediction.tentative
    return Opinion(
        model=prediction.model,
        version=prediction.version,
        label=UNKNOWN if is_split else prediction.label,
        confidence=0 if is_split else round(prediction.confidence, 4),
        source_weights={kind: round(share, 4) for kind, share in prediction.source_weights.items()},
        votes=cast[-_VOTES_SHOWN:],
        time=utc(time_ns),
    )
