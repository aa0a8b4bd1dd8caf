"""How long a change has lasted, when it began, and whether the score is drifting towards 1."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coilwatch.baseline.commissioning import DAY_S
from coilwatch.schema.baseline_status import BaselineStatus, DailyScore, Spell
from coilwatch.schema.conditions import Category, meaning_of

_DAYS_KEPT = 42
_LASTING_S = 2 * DAY_S
"""A shift, a storm or a day's switching passes sooner."""
_SENSOR_LASTING_S = 900.0
"""Longer than a load reading stays valid after the unit is switched off."""
_FEWEST_VOTES = 3
_FORGOTTEN_S = 7 * DAY_S
"""A condition that is back sooner is the same spell, as it is the same incident."""
_FEWEST_DAYS = 7
"""Of rising, before it is a trend. Fewer could be the working week."""
_SIGNIFICANT = 5.0
"""Standard errors of the rate."""
_DRIFT_SCORE, _DRIFT_HORIZON_DAYS = 0.6, 30


class ScoreTrend(NamedTuple):
    """A score that was level, and has risen in a straight line since."""

    days: int
    rate_per_day: float
    latest: float

    @property
    def nears_threshold(self) -> bool:
        ahead = self.latest + self.rate_per_day * _DRIFT_HORIZON_DAYS
        return self.latest >= _DRIFT_SCORE and ahead >= 1


@lru_cache(maxsize=16384)
def trend_of(daily_scores: tuple[float | None, ...]) -> ScoreTrend | None:
    """Fit a hinge at each day, and return the best unless it could be chance, or is one step."""
    ages = np.array(
        [len(daily_scores) - 1 - n for n, s in enumerate(daily_scores) if s is not None]
    )
    scores = np.array([score for score in daily_scores if score is not None])
    if len(scores) < _FEWEST_DAYS:
        return None
    onsets = np.arange(1, ages[0] + 1)
    ramps = np.maximum(onsets[:, None] - ages, 0)
    shapes = np.vstack([ramps, ramps > 0])
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    spreads = (shapes**2).sum(axis=1) + 1e-9
    rates = shapes @ scores / spreads
    misfits = ((scores - scores.mean() - rates[:, None] * shapes) ** 2).sum(axis=1)
    best = int(misfits.argmin())
    error = np.sqrt(misfits[best] / (len(scores) - 3) / spreads[best])
    if best >= len(onsets) or onsets[best] < _FEWEST_DAYS or rates[best] <= _SIGNIFICANT * error:
        return None
    latest = scores.mean() + rates[best] * shapes[best, -1]
    return ScoreTrend(int(onsets[best]), float(rates[best]), float(latest))


def record_score(status: BaselineStatus, time: datetime) -> None:
    """Add the status's score to its day."""
    day, today = int(time.timestamp() // DAY_S), status.today
    if today is None or abs(day - today.day) > _DAYS_KEPT:
        status.daily_scores, status.today = [], DailyScore(day=day, mean=status.score, votes=1)
    elif day > today.day:
        ended = [round(today.mean, 2), *[None] * (day - today.day - 1)]
        status.daily_scores = [*status.daily_scores, *ended][-_DAYS_KEPT:]
        status.today = DailyScore(day=day, mean=status.score, votes=1)
    elif day == today.day:
        mean = today.mean + (status.score - today.mean) / (today.votes + 1)
        status.today = DailyScore(day=day, mean=mean, votes=today.votes + 1)


def follow(
    status: BaselineStatus, present: Collection[str], time: datetime, elapsed_s: float
) -> list[Spell]:
    """Return the spells after a vote that shows `present`, `elapsed_s` after the one before."""
    known = {change.condition: change for change in status.changes}
    known |= {name: _begin(status, name, time) for name in present if name not in known}
    followed = (_step(one, one.condition in present, time, elapsed_s) for one in known.values())
    return [
        change
        for change in followed
        if change.is_lasting or abs((time - change.last_seen).total_seconds()) < _FORGOTTEN_S
    ]


def _begin(status: BaselineStatus, condition: str, time: datetime) -> Spell:
    if trend := trend_of(tuple(status.daily_scores)):
        onset, rate = time - timedelta(days=trend.days), trend.rate_per_day
    else:
        onset, rate = time, status.change_score - _latest(status.daily_scores)
    return Spell(
        condition=condition, first_seen=time, last_seen=time, onset=onset, rate_per_day=rate
    )


def _step(change: Spell, is_seen: bool, time: datetime, elapsed_s: float) -> Spell:
    """Time without the condition counts half, so one that comes every day for hours adds up."""
    if not (is_seen or change.lasted_s):
        return change
    is_of_a_sensor = meaning_of(change.condition).category is Category.MONITORING
    lasting_s = _SENSOR_LASTING_S if is_of_a_sensor else _LASTING_S
    step_s = min(max(elapsed_s, 0), lasting_s / _FEWEST_VOTES)
    lasted_s = min(max(change.lasted_s + (step_s if is_seen else -step_s / 2), 0), lasting_s)
    return change.model_copy(
        update={
            "last_seen": time if is_seen else change.last_seen,
            "lasted_s": lasted_s,
            "is_lasting": lasted_s >= lasting_s or (change.is_lasting and lasted_s > 0),
        }
    )


def _latest(daily_scores: Sequence[float | None]) -> float:
    return next((score for score in reversed(daily_scores) if score is not None), 0.0)
