"""What each role may do."""

from datetime import timedelta
from enum import StrEnum

from coilwatch.schema.alarms import Action

SHELVES_HOURS = {"1 hour": 1, "8 hours": 8, "1 day": 24, "7 days": 168, "28 days": 672}

_LONGEST_OPERATOR_SHELF = timedelta(days=1)
_OF_AN_OPERATOR = frozenset(
    {
        Action.ACKNOWLEDGE,
        Action.SHELVE,
        Action.UNSHELVE,
        Action.CLOSE,
        Action.RETURN_TO_SERVICE,
        Action.TEST,
    }
)


class Role(StrEnum):
    """An operator handles alarms. Only an engineer silences a unit, or changes what it learnt."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ENGINEER = "engineer"

    def may(self, action: str) -> bool:
        return self is Role.ENGINEER or (self is Role.OPERATOR and action in _OF_AN_OPERATOR)

    def may_shelve(self, hours: float) -> bool:
        return self is Role.ENGINEER or timedelta(hours=hours) <= _LONGEST_OPERATOR_SHELF
