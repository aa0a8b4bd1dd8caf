"""The MQTT input. The broker keeps each message until we acknowledge it, once it is safe."""

import asyncio
import ssl
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from threading import Semaphore
from typing import Any
from urllib.parse import urlsplit

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from coilwatch.errors import BadInputError
from coilwatch.serving import metrics
from coilwatch.serving.address import Address
from coilwatch.serving.credentials import Tls
from coilwatch.signals.captures import is_name
from coilwatch_gateway.forwarding.outbox import SpoolFullError
from coilwatch_gateway.ingest import Ingest
from coilwatch_gateway.inputs.mqtt_payloads import FORMS, MAX_PAYLOAD_BYTES, read_payload
from coilwatch_gateway.intake import Admission, InputName
from coilwatch_gateway.rate_limit import Traffic

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_UNACKNOWLEDGED = 32
"""Beyond it the socket is left unread. A broker stops sooner, unless the messages are QoS 0."""
_LONGEST_RETRY_S = 10
_ANSWERS = ("refused", "warning")
"""The last levels of the topics on which the gateway answers a sender."""
_BLAME_WITHIN_S = 5
_NO_ANSWERS_FOR_S = 3600

log = structlog.get_logger()


@dataclass(frozen=True)
class MqttSettings:
    broker: Address
    root: str
    """The levels of a topic before the asset's."""
    client_id: str
    """Names the session in which the broker queues messages while we are away."""
    tls: ssl.SSLContext | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.root or set(self.root) & set("+#") or self.root.endswith("/"):
            raise BadInputError(f"--mqtt-topic is {self.root!r}; give levels without + or #")
        if self.password and not self.username:
            raise BadInputError("an MQTT password needs --mqtt-username")


def locate_broker(url: str, tls: Tls) -> tuple[Address, ssl.SSLContext | None]:
    # No message repeats the URL, in case it holds a password.
    if "@" in url:
        raise BadInputError(
            "--mqtt must hold no credentials. Use --mqtt-username and --mqtt-password-file."
        )
    try:
        parts = urlsplit(url)
        address = Address.parse(f"[{parts.hostname or ''}]:{parts.port or _PORTS[parts.scheme]}")
        address.host.encode("idna")
    except (BadInputError, KeyError, ValueError):
        raise BadInputError("--mqtt takes mqtt://HOST[:PORT], or mqtts:// for TLS") from None
    if parts.scheme == "mqtt":
        if tls.files:
            raise BadInputError(f"{tls.files[0]} has no effect without TLS. Use mqtts://.")
        return address, None
    return address, tls.context()


@dataclass(frozen=True)
class _Delivery:
    message: MQTTMessage
    connection: int


@dataclass(frozen=True)
class _Handled:
    delivery: _Delivery
    safe: asyncio.Future[None] | None = None
    answer: tuple[str, str] | None = None
    """The topic and the text to publish."""


class MqttSubscriber:
    """The methods named `_on_...` run on the client's own thread.

    MQTT wants acknowledgements in order, and a broker sends only a few messages beyond the last
    one. So a message that waits holds up every asset, and is refused if the others need not wait.
    """

    def __init__(self, settings: MqttSettings, ingest: Ingest) -> None:
        self._settings = settings
        self._ingest = ingest
        self._loop = asyncio.get_running_loop()
        self._room = Semaphore(_UNACKNOWLEDGED)
        self._received: asyncio.Queue[_Delivery] = asyncio.Queue()
        self._handled: asyncio.Queue[_Handled] = asyncio.Queue()
        self._assets: set[str] = set()
        """Those of which a message was taken."""
        self._form_filters = [f"{settings.root}/+/{form}" for form in FORMS]
        self._asks_for_all = True
        """Whether to subscribe to every topic under the root, and so see mistyped ones."""
        self._is_subscribing = False
        self._answered_s = self._no_answers_until_s = -inf
        self._connection = 0
        self._error = ""
        self._closed = False
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            settings.client_id,
            clean_session=False,
            manual_ack=True,
        )
        client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            client.tls_set_context(settings.tls)
        client.reconnect_delay_set(max_delay=_LONGEST_RETRY_S)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_subscribe = self._on_subscribe
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message

    async def run(self) -> None:
        metrics.INPUTS_DOWN.labels(InputName.MQTT).set(1)
        broker = self._settings.broker
        self._client.connect_async(broker.host, broker.port)
        self._client.loop_start()
        try:
            await asyncio.gather(self._take(), self._acknowledge())
        finally:
            self._closed = True
            self._client.disconnect()

    async def _take(self) -> None:
        while True:
            self._handled.put_nowait(await self._handle(await self._received.get()))

    async def _handle(self, delivery: _Delivery) -> _Handled:
        topic, root = delivery.message.topic, self._settings.root
        *_, asset, form = "", *topic.split("/")
        # The retain flag marks an old message that a new subscription brought up again.
        if delivery.message.retain or form in _ANSWERS:
            return _Handled(delivery)
        # A topic outside the root is left from other settings, which the session still holds.
        if f"{topic}/".startswith(f"{root}/") and topic != f"{root}/{asset}/{form}":
            asset = form = ""
        payload, safe = bytes(delivery.message.payload), None
        try:
            if form not in FORMS:
                raise BadInputError(
                    f"the topic {topic[:200]!r} is not {root}/ASSET/FORM, where FORM is one of "
                    f"{', '.join(FORMS)}"
                )
            admission = await self._admit(asset, form, payload)
            safe = await self._ingest.submit(InputName.MQTT, admission, True, self._assets)
            refusal, warning = admission.refusal, admission.warning
        except (BadInputError, SpoolFullError) as error:
            await self._ingest.refuse(InputName.MQTT, asset, payload, str(error))
            refusal, warning = str(error), ""
        if not refusal:
            self._assets.add(asset)
        if not (refusal or warning) or not is_name(asset):
            return _Handled(delivery, safe)
        level = "refused" if refusal else "warning"
        return _Handled(delivery, safe, (f"{root}/{asset}/{level}", refusal or warning))

    async def _admit(self, asset: str, form: str, payload: bytes) -> Admission:
        intake, shared = self._ingest.intake, len(self._assets) > (asset in self._assets)
        if shared and form == "burst":
            # Before it is parsed, which for JSON is most of the work.
            intake.limiter.check_debt(asset, Traffic.BLOCKS, time.monotonic())
        items = await asyncio.to_thread(read_payload, asset, form, payload)
        now_ns = time.time_ns()
        return intake.admit(InputName.MQTT, items, now_ns, lambda: payload, len(payload), shared)

    async def _acknowledge(self) -> None:
        while True:
            handled = await self._handled.get()
            if handled.safe:
                await handled.safe
            # On a later connection its number may stand for another message.
            if handled.delivery.connection == self._connection:
                self._client.ack(handled.delivery.message.mid, handled.delivery.message.qos)
                # Only after that: some brokers hang up on a client that may not publish, and
                # would then deliver the same message for ever.
                if handled.answer and time.monotonic() > self._no_answers_until_s:
                    self._answered_s = time.monotonic()
                    self._client.publish(*handled.answer)
            self._room.release()

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        self._room.acquire()
        message.payload = message.payload[: MAX_PAYLOAD_BYTES + 1]
        if not self._closed:
            delivery = _Delivery(message, self._connection)
            self._loop.call_soon_threadsafe(self._received.put_nowait, delivery)

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        if reason.is_failure:
            self._note(f"it refused us: {reason}. Check --mqtt-username and the password.")
        else:
            self._subscribe()

    def _subscribe(self) -> None:
        filters = [f"{self._settings.root}/#"] if self._asks_for_all else self._form_filters
        self._is_subscribing = True
        self._client.subscribe([(topic_filter, 1) for topic_filter in filters])

    def _on_subscribe(
        self, client: Client, _: Any, __: int, granted: Sequence[ReasonCode], ___: Any
    ) -> None:
        self._is_subscribing = False
        if any(reason.value != 1 for reason in granted):
            if self._asks_for_all:
                self._asks_for_all = False
                self._subscribe()
            else:
                self._note(f"it grants no QoS 1 subscription to {self._settings.root}/+/+")
            return
        # The session may hold the other filters, and would then deliver each message twice.
        if self._asks_for_all:
            client.unsubscribe(self._form_filters)
        else:
            client.unsubscribe(f"{self._settings.root}/#")
            log.warning(
                "a mistyped MQTT topic will go unnoticed",
                reason=f"the broker denies a subscription to {self._settings.root}/#",
            )
        self._error = ""
        metrics.INPUTS_DOWN.labels(InputName.MQTT).set(0)
        log.info("subscribed", broker=str(self._settings.broker), root=self._settings.root)

    def _on_connect_fail(self, *_: Any) -> None:
        # The client passes no cause, but calls this while it handles the exception.
        self._note(str(sys.exception()))

    def _on_disconnect(self, *_: Any) -> None:
        self._connection += 1
        # Some brokers deny a subscription or a publication by hanging up.
        self._asks_for_all = not (self._is_subscribing and self._asks_for_all)
        self._is_subscribing = False
        if time.monotonic() < self._answered_s + _BLAME_WITHIN_S and not self._closed:
            self._no_answers_until_s = time.monotonic() + _NO_ANSWERS_FOR_S
            log.warning(
                "MQTT senders get no answers for an hour",
                reason="the broker hung up after one. Let the gateway publish to "
                + " and ".join(f"{self._settings.root}/+/{level}" for level in _ANSWERS),
            )
        if not self._closed and not self._error:
            self._note("it hung up. Does another gateway use this --mqtt-client-id?")

    def _note(self, trouble: str) -> None:
        metrics.INPUTS_DOWN.labels(InputName.MQTT).set(1)
        if trouble != self._error:
            log.error("no MQTT broker", broker=str(self._settings.broker), reason=trouble)
        self._error = trouble
