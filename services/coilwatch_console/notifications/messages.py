"""Which incidents are told, how they are grouped, and in what words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from coilwatch.schema.alarms import SYSTEM_ASSET, Alarm, AssetCondition, Evidence, is_system_asset
from coilwatch.schema.conditions import Category, Severity, meaning_of
from coilwatch.schema.documents import Document
from coilwatch.schema.faults import Fault
from coilwatch.signals.captures import stable_id
from coilwatch_console.pages.advice import next_step

NOT_WATCHED = "not_watched"

_MOST_IN_A_MESSAGE = 50


class Notice(Alarm, Document):
    """An incident, as it stood when it was last seen to need a person."""

    asset: str
    name: str = ""
    site: str = ""
    is_over: bool = False
    """It was closed, put aside or ended while its message waited."""

    @property
    def headline(self) -> str:
        is_outage = self.condition == NOT_WATCHED
        words = "Transformers are not watched" if is_outage else meaning_of(self.condition).words
        details = ", ".join(filter(None, [self.name, self.site]))
        where = "Coilwatch" if is_system_asset(self.asset) else self.asset
        return f"{where} ({details}): {words}" if details else f"{where}: {words}"


@dataclass(frozen=True)
class Notification:
    """One message. Its notices are in order of severity, the gravest first."""

    notices: Sequence[Notice]

    @property
    def title(self) -> str:
        first, others = self.notices[0], len(self.notices) - 1
        title = f"[{first.severity.upper()}] {first.headline}"
        return " ".join((f"{title}, and {others} more" if others else title).split())

    @property
    def body(self) -> str:
        return "\n\n".join("\n".join(_lines(notice)) for notice in self.notices)


def notices_of(conditions: Iterable[AssetCondition]) -> list[Notice]:
    """Return the incidents that page, by the rule that Alertmanager's alerts follow."""
    return [
        Notice(**dict(alarm), asset=one.asset, name=one.nameplate.name, site=one.nameplate.site)
        for one in conditions
        for alarm in one.alarms
        if alarm.pages
    ]


def outage_notice(last_heartbeat: datetime | None, now: datetime) -> Notice:
    """Alerting cannot report that it has stopped, so the notifier does."""
    since = last_heartbeat or now
    summary = "Alerting gives no sign of life for some or all assets. A fault would raise no alarm."
    return Notice(
        asset=SYSTEM_ASSET,
        incident=stable_id(NOT_WATCHED, since.isoformat()),
        condition=NOT_WATCHED,
        category=Category.MONITORING,
        severity=Severity.HIGH,
        raised=since,
        evidence=Evidence(summary=summary, confirm_with=["coilwatch doctor"]),
    )


def next_notification(waiting: Sequence[Notice]) -> Notification:
    """Choose the gravest, and what probably shares its cause.

    One fault may raise several incidents on its transformer, and one cut link silences a site.
    """
    ordered = sorted(waiting, key=lambda one: (list(Severity).index(one.severity), one.raised))
    first = ordered[0]
    alike = [
        notice
        for notice in ordered
        if notice.category is first.category
        and (notice.asset == first.asset or first.category is Category.MONITORING)
    ]
    return Notification(alike[:_MOST_IN_A_MESSAGE])


def _lines(notice: Notice) -> list[str]:
    tests = ", ".join(notice.evidence.confirm_with)
    is_fault = notice.category is Category.TRANSFORMER
    step = [f"Next: {next_step(Fault((notice,)))}"] if is_fault else []
    return [
        notice.headline,
        notice.evidence.summary,
        *(["It no longer asks for action. This message was held up."] if notice.is_over else step),
        *([f"Confirm with: {tests}."] if tests else []),
        f"Severity: {notice.severity}. Raised: {notice.raised.astimezone(UTC):%Y-%m-%d %H:%M} UTC.",
        f"Incident: {notice.incident}",
    ]
