"""Who looks at a page and when, and the frame that every page shares."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from operator import attrgetter

from coilwatch.schema.conditions import Severity
from coilwatch_console.pages.rendering import render
from coilwatch_console.roles import Role
from coilwatch_console.store.read_model import ReadModel


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    until: datetime | None = None
    """When the session ends. None for a program, which has none."""


@dataclass(frozen=True)
class Visit:
    now: datetime
    user: User | None = None
    """None where the console has no users, and the operator types a name."""
    simulated: bool = False
    is_brief: bool = False
    """A refresh that leaves out the charts and the history, which change slowly."""

    @property
    def role(self) -> Role:
        return self.user.role if self.user else Role.ENGINEER


def frame(name: str, view: ReadModel, visit: Visit, **content: object) -> str:
    unseen = list(chain.from_iterable(map(attrgetter("unacknowledged"), view.rows.values())))
    return render(
        f"templates/{name}.html",
        page=name,
        visit=visit,
        now=visit.now,
        pipeline=view.heartbeats.health(visit.now),
        loading=sorted(topic.name for topic in view.loading),
        unreadable=view.unreadable,
        disk_error=view.disk_error,
        unacknowledged=len(unseen),
        worst_unacknowledged=min(set(unseen), key=list(Severity).index, default=None),
        **content,
    )
