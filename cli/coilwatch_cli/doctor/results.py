"""What a check found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from coilwatch.broker.failures import DeniedError
from coilwatch.errors import BadInputError, UnavailableError


@dataclass(frozen=True)
class CheckResult:
    status: Literal["ok", "warning", "failed", "skipped"]
    check: str
    text: str


def attempted(check: str, results: Iterable[CheckResult]) -> Iterator[CheckResult]:
    """A check that cannot finish has a result too, and the others go on."""
    try:
        yield from results
    except DeniedError as error:
        yield CheckResult("skipped", check, str(error))
    except (BadInputError, UnavailableError) as error:
        yield CheckResult("failed", check, str(error))


def some(names: Iterable[object]) -> str:
    listed = list(map(str, names))
    return ", ".join(listed[:5]) + (f" and {len(listed) - 5} more" if listed[5:] else "")
