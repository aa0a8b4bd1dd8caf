"""Tells each destination of each incident once, and tries until it has."""

import asyncio
import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import structlog

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema import topics
from coilwatch_console.notifications.destinations import Destination, open_destinations
from coilwatch_console.notifications.ledger import STORED_AS, NoticeLedger
from coilwatch_console.notifications.messages import (
    Notice,
    Notification,
    next_notification,
    notices_of,
    outage_notice,
)
from coilwatch_console.store.read_model import ReadModel

OUTAGE_TOLD_AFTER = timedelta(minutes=2)
"""Of silence from alerting. A restart or a handover of partitions takes less."""

_LOOK_EVERY_S = 1.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 5.0, 300.0
_TIDY_EVERY = timedelta(hours=1)

log = structlog.get_logger()


class Courier:
    """One destination's queue. Memory leads and the ledger follows, so that a full disk neither
    holds a message back nor has it sent twice.
    """

    def __init__(self, destination: Destination, ledger: NoticeLedger) -> None:
        self._destination, self._ledger = destination, ledger
        stored = ledger.load(destination.id)
        self._known = set(stored)
        self.waiting = {incident: notice for incident, notice in stored.items() if notice}
        self._retry_s = _FIRST_RETRY_S
        self._failures: dict[str, int] = {}

    def queue(self, notices: Sequence[Notice], now: datetime) -> None:
        """Take all the incidents that need a person now. Those that wait are brought up to date."""
        current = {one.incident: one for one in notices}
        for id_, waiting in self.waiting.items():
            self.waiting[id_] = current.get(id_) or waiting.model_copy(update={"is_over": True})
        if new := {id_: one for id_, one in current.items() if id_ not in self._known}:
            self._known |= new.keys()
            self.waiting |= new
            _recorded(lambda: self._ledger.queue(self._destination.id, new.values(), now))

    def forget_old(self, open_: Collection[str], now: datetime) -> None:
        with suppress(sqlite3.Error):
            for incident in self._ledger.forget_old(self._destination.id, open_, now):
                self._known.discard(incident)
                self._failures.pop(incident, None)
                if self.waiting.pop(incident, None):
                    log.error("gave up notifying", to=self._destination.label, incident=incident)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(await self.send_next())

    async def send_next(self) -> float:
        """Send one message if any waits, and return how many seconds to wait before the next."""
        if not self.waiting:
            return _LOOK_EVERY_S / 4
        # A message that the other side always refuses must not hold up the rest.
        fewest = min(self._failures.get(incident, 0) for incident in self.waiting)
        turn = [one for id_, one in self.waiting.items() if self._failures.get(id_, 0) == fewest]
        sending = asyncio.create_task(self._send(next_notification(turn)))
        try:
            return await asyncio.shield(sending)
        finally:
            # When stopped, finish the message in hand, or the next start would repeat it.
            await sending

    async def _send(self, notification: Notification) -> float:
        to, incidents = self._destination, [notice.incident for notice in notification.notices]
        try:
            await asyncio.to_thread(to.send, notification)
        except UnavailableError as error:
            wait_s, self._retry_s = self._retry_s, min(2 * self._retry_s, _LONGEST_RETRY_S)
            self._failures |= {id_: self._failures.get(id_, 0) + 1 for id_ in incidents}
            log.warning("a notification failed", to=to.label, reason=str(error), retry_s=wait_s)
            return wait_s
        for incident in incidents:
            self.waiting.pop(incident, None)
            self._failures.pop(incident, None)
        _recorded(lambda: self._ledger.mark_sent(to.id, notification.notices, datetime.now(UTC)))
        log.info("notified", to=to.label, incidents=incidents)
        self._retry_s = _FIRST_RETRY_S
        return 0.0


class Notifier:
    """Finds what is to be told, in the read model."""

    def __init__(self, view: ReadModel, couriers: Sequence[Courier]) -> None:
        self._view, self._couriers = view, couriers
        self._outage: tuple[datetime, Notice] | None = None
        """When alerting was first found silent, and what is to be said if it stays so."""
        self._tidied: datetime | None = None

    def look(self, now: datetime) -> None:
        if topics.CONDITION in self._view.loading:
            return
        conditions = self._view.conditions.values()
        outage = self._lasting_outage(now)
        notices = notices_of(conditions) + outage
        for courier in self._couriers:
            courier.queue(notices, now)
        if self._tidied is None or abs(now - self._tidied) > _TIDY_EVERY:
            self._tidied = now
            open_ = {alarm.incident for one in conditions for alarm in one.alarms}
            for courier in self._couriers:
                courier.forget_old(open_ | {notice.incident for notice in outage}, now)

    def _lasting_outage(self, now: datetime) -> list[Notice]:
        pipeline = self._view.heartbeats.health(now)
        if not pipeline.silent:
            self._outage = None
            return []
        self._outage = self._outage or (now, outage_notice(pipeline.last, now))
        since, notice = self._outage
        return [notice] if now - since >= OUTAGE_TOLD_AFTER else []


async def notify(view: ReadModel, urls: Sequence[str], folder: Path) -> None:
    """Work until cancelled. Each destination has a task, so one that hangs delays no other."""
    destinations = await asyncio.to_thread(open_destinations, urls)
    try:
        ledger = NoticeLedger(folder)
        couriers = [Courier(destination, ledger) for destination in destinations]
    except sqlite3.Error as error:
        raise BadInputError(
            f"{folder / STORED_AS} cannot be used: {error}. If you remove it, the incidents that "
            "are open are sent again."
        ) from error
    notifier = Notifier(view, couriers)
    with closing(ledger):
        async with asyncio.TaskGroup() as group:
            for courier in couriers:
                group.create_task(courier.run())
            while True:
                notifier.look(datetime.now(UTC))
                await asyncio.sleep(_LOOK_EVERY_S)


def _recorded(write: Callable[[], None]) -> None:
    try:
        write()
    except sqlite3.Error as error:
        log.error("a notification is not on record, and a restart may repeat it", reason=str(error))
