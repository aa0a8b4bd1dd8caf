"""Delivers a notification through Apprise, which speaks SMTP, webhooks and chat services."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.email import NotifyEmail

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.schema.conditions import Category
from coilwatch.signals.captures import stable_id
from coilwatch_console.notifications.messages import Notification

_TYPES = {
    Category.TRANSFORMER: NotifyType.FAILURE,
    Category.MONITORING: NotifyType.WARNING,
    Category.TEST: NotifyType.INFO,
}


@dataclass(frozen=True)
class Destination:
    id: str
    """Stays the same for as long as its URL does, and does not reveal it."""
    label: str
    """For the log. A URL may hold a secret anywhere."""
    service: NotifyBase

    def send(self, notification: Notification) -> None:
        """Block until the other side has taken it, or raise UnavailableError."""
        notices = notification.notices
        if isinstance(self.service, NotifyJSON):
            self.service.payload_extras["alarms"] = [n.model_dump(mode="json") for n in notices]
        sender = Apprise(self.service)
        kind = _TYPES[notices[0].category]
        # Only debug lines give a mail server's answer. Those of a webhook would quote its URL.
        level = logging.DEBUG if isinstance(self.service, NotifyEmail) else logging.WARNING
        result = sender.notify(
            notification.body, notification.title, kind, NotifyFormat.TEXT, log_level=level
        )
        if not result:
            lines = (e.message for e in result.logs() if _is_cause(e.level, e.message))
            raise UnavailableError(" ".join(lines)[:400])


def open_destinations(urls: Sequence[str]) -> list[Destination]:
    # Its lines would repeat each failure, and those on a URL that it cannot read quote the URL.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    found = (one for number, url in enumerate(urls, 1) for one in _destinations(number, url))
    return list({destination.id: destination for destination in found}.values())


def _is_cause(level: str, message: str) -> bool:
    return level in ("WARNING", "ERROR") or message.startswith("Socket Exception")


def _destinations(number: int, url: str) -> Iterator[Destination]:
    """Yield one for each recipient of a mail, or one that fails would have all get it again."""
    service = _service(number, url)
    label = f"{service.service_name}, URL {number}"
    if not isinstance(service, NotifyEmail):
        yield Destination(stable_id(url), label, service)
        return
    if not service.targets:
        raise BadInputError(f"notification URL {number} has no valid recipient. Add ?to=ADDRESS.")
    for target in service.targets:
        single = _service(number, url)
        assert isinstance(single, NotifyEmail)
        single.targets = [target]
        yield Destination(stable_id(url, target[1]), f"{label}, {target[1]}", single)


def _service(number: int, url: str) -> NotifyBase:
    # A redirect would turn a POST into a GET, which succeeds and delivers nothing.
    asset = AppriseAsset(app_id="Coilwatch", app_desc="Coilwatch", http_redirects=False)
    if (service := Apprise.instantiate(url, asset)) is None:
        raise BadInputError(
            f"notification URL {number} is not one that Apprise knows. For e-mail write "
            "mailtos://USER:PASSWORD@HOST?from=ADDRESS&to=ADDRESS, and for a webhook "
            "jsons://HOST/PATH in place of https://HOST/PATH."
        )
    return service
