"""Which of the fleet a person has asked to see, and in what order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from operator import attrgetter
from typing import Any, Self

from coilwatch_console.escaping import link
from coilwatch_console.pages.paging import page_number
from coilwatch_console.store.fleet_row import FleetRow, folded, natural_order

STATES = {
    "alarm": "In alarm",
    "unacknowledged": "Unacknowledged",
    "watch_list": "Watch list",
    "unsure": "Not known",
    "out_of_service": "Out of service",
    "normal": "Normal",
    "shelved": "Shelved",
    "awaiting_finding": "Awaiting a finding",
    "unlike": "Unlike like units",
    "monitoring": "With a monitoring alarm",
}
SORTS: dict[str, Callable[[FleetRow], Any]] = {
    "asset": attrgetter("name_order"),
    "site": lambda row: natural_order(row.site) if row.site else None,
    "score": attrgetter("score"),
    "load": attrgetter("load_pu"),
    "winding": attrgetter("hottest_c"),
}
"""By column. A row with no value comes last, either way."""

_MOST_WORDS = 12


@dataclass(frozen=True)
class FleetChoice:
    search: str = ""
    site: str = ""
    state: str = ""
    sort: str = ""
    """A column, after `-` for the highest first. With none, the order is by need of attention."""
    page: int = 1
    faults_page: int = 1

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Self:
        state, sort = query.get("state", ""), query.get("sort", "")
        return cls(
            " ".join(query.get("search", "").split()),
            query.get("site", ""),
            state if state in STATES else "",
            sort if sort.removeprefix("-") in SORTS else "",
            page_number(query.get("page", "")),
            page_number(query.get("faults_page", "")),
        )

    @property
    def is_narrowed(self) -> bool:
        return bool(self.search or self.site or self.state)

    def url(self, **changes: object) -> str:
        """Return the address of this choice with some changes. A new filter starts at page 1."""
        pages = {} if changes.keys() <= {"page", "faults_page"} else {"page": 1, "faults_page": 1}
        fields = asdict(self) | pages | changes
        return link("./", **{name: value for name, value in fields.items() if value != 1})

    def in_scope(self, rows: Iterable[FleetRow]) -> list[FleetRow]:
        """Return the rows at the site that match every word of the search, in any order."""
        found = [row for row in rows if row.site == self.site] if self.site else list(rows)
        for word in folded(self.search).split()[:_MOST_WORDS]:
            found = [row for row in found if word in row.searched]
        return found


def sites_of(rows: Iterable[FleetRow]) -> list[str]:
    return sorted(set(map(attrgetter("site"), rows)) - {""}, key=natural_order)
