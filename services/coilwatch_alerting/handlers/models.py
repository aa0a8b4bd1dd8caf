"""Turns the models' predictions into votes, and keeps what each model said last."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from math import isfinite

from coilwatch.baseline.reference import Draft, draft_reference
from coilwatch.schema.alarms import Opinion
from coilwatch.schema.conditions import ARC, Category, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.schema.verdicts import NORMAL, NOT_APPLICABLE, UNKNOWN, Prediction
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


def draft_for(asset: Asset, window: Window, indicators: Mapping[str, float]) -> Draft:
    """Draft what the models judge a window against. A baseline that fails costs only that.

    No reading is used: the models are asked before the batch's own readings are taken in.
    """
    if (baseline := asset.baselines.get(layout_of(window.capture))) is None:
        return ()
    try:
        return draft_reference(baseline, window.capture, indicators)
    except (ValueError, ArithmeticError):
        return ()


def ballot_label(prediction: Prediction) -> str:
    """Return the label that a prediction counts as.

    A model speaks of the transformer, never of the monitoring. One that awaits a reference can
    still find an arc, so it can also tell that an arc has stopped.
    """
    if prediction.awaits_reference and prediction.probabilities.get(NORMAL, 0) > 0.5:
        return NORMAL
    is_of_the_unit = meaning_of(prediction.label).category is Category.TRANSFORMER
    return prediction.label if is_of_the_unit else UNKNOWN


def note_opinions(
    asset: Asset,
    window: Window,
    predictions: Mapping[str, Prediction],
    decided: Mapping[str, str],
    time_ns: int,
) -> None:
    """Count the sure arc windows in a row, and note each opinion that decides a vote."""
    layout = asset.state.layouts[layout_of(window.capture)]
    for model, prediction in predictions.items():
        streak = layout.arc_streaks.pop(model, 0) + 1
        if prediction.confidence >= ARC_CONFIDENCE and prediction.label == ARC:
            layout.arc_streaks[model] = streak
        earlier = layout.opinions.get(model)
        if earlier and asset.timing is Timing.OUT_OF_ORDER:
            continue
        if model in decided or layout.arc_streaks.get(model) == ARC_WINDOWS:
            cast = list(earlier.votes if earlier else ())
            if model in decided:
                cast.append(UNKNOWN if prediction.awaits_reference else decided[model])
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
        label = decided.get(model, UNKNOWN)
        is_sure_of_arc = asset.state.layouts[id_].arc_streaks.get(model) == ARC_WINDOWS
        if not (is_sure_of_arc or votes.matters(asset, label)):
            continue
        # Only the sources that the model judged, or a `normal` from the hum would clear a short.
        kinds = window.signals.keys() | window.partial.keys()
        kinds = kinds & prediction.source_weights.keys() or set(window.signals)
        sensors = frozenset(sensor_name(window.capture.source(kind)) for kind in kinds)
        vote = Vote(model, id_, sensors, label, time_ns, window.id)
        if model in decided:
            votes.cast(asset, vote, asset.policy.rule, now_ns, window=window)
        if is_sure_of_arc:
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
    is_split = vote == UNKNOWN
    return Opinion(
        model=prediction.model,
        version=prediction.version,
        label=UNKNOWN if is_split else prediction.label,
        confidence=0 if is_split else round(prediction.confidence, 4),
        source_weights={kind: round(share, 4) for kind, share in prediction.source_weights.items()},
        votes=cast[-_VOTES_SHOWN:],
        time=utc(time_ns),
        awaits_reference=prediction.awaits_reference,
    )
