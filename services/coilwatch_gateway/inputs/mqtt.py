"""The MQTT input. The broker keeps each message until we acknowledge it, once it is safe."""

import asyncio
import ssl
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from coilwatch.signals.captures import MAX_NAME_LENGTH
from coilwatch_gateway.ingest import Ingest, Input
from coilwatch_gateway.inputs.mqtt_payloads import FORMS, MAX_PAYLOAD_BYTES, read_payload

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_UNACKNOWLEDGED = 32
"""Beyond it the socket is left unread. A broker stops sooner, unless the messages are QoS 0."""
_LONGEST_RETRY_S = 10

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


class MqttSubscriber:
    """The methods named `_on_...` run on the client's own thread."""

    def __init__(self, settings: MqttSettings, ingest: Ingest) -> None:
        self._settings = settings
        self._ingest = ingest
        self._loop = asyncio.get_running_loop()
        self._room = Semaphore(_UNACKNOWLEDGED)
        self._received: asyncio.Queue[_Delivery] = asyncio.Queue()
        self._taken: asyncio.Queue[tuple[_Delivery, asyncio.Future[None] | None]] = asyncio.Queue()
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
        metrics.INPUTS_DOWN.labels(Input.MQTT).set(1)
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
            delivery = await self._received.get()
            message, safe = delivery.message, None
            *_, asset, form = "", *message.topic.split("/")
            # The flag marks an old message that a new subscription brought up again. An unknown
            # form is left from other settings, whose subscriptions the session still holds.
            if not message.retain and form in FORMS:
                payload = bytes(message.payload)
                try:
                    items = await asyncio.to_thread(read_payload, asset, form, payload)
                    safe = await self._ingest.offer(Input.MQTT, items, patient=True)
                except BadInputError as error:
                    self._ingest.refuse(Input.MQTT, asset, payload, str(error))
                    self._answer(asset, str(error))
            self._taken.put_nowait((delivery, safe))

    async def _acknowledge(self) -> None:
        while True:
            delivery, safe = await self._taken.get()
            if safe:
                await safe
            # On a later connection its number may stand for another message.
            if delivery.connection == self._connection:
                self._client.ack(delivery.message.mid, delivery.message.qos)
            self._room.release()

    def _answer(self, asset: str, refusal: str) -> None:
        if len(asset) <= MAX_NAME_LENGTH:
            self._client.publish(f"{self._settings.root}/{asset}/refused", refusal)

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        self._room.acquire()
        message.payload = message.payload[: MAX_PAYLOAD_BYTES + 1]
        if not self._closed:
            delivery = _Delivery(message, self._connection)
            self._loop.call_soon_threadsafe(self._received.put_nowait, delivery)

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._note(f"it refused us: {reason}. Check --mqtt-username and the password.")
        else:
            client.subscribe([(f"{self._settings.root}/+/{form}", 1) for form in FORMS])

    def _on_subscribe(
        self, _: Client, __: Any, ___: int, granted: Sequence[ReasonCode], ____: Any
    ) -> None:
        if any(reason.value != 1 for reason in granted):
            self._note(f"it grants no QoS 1 subscription to {self._settings.root}/+/+")
            return
        self._error = ""
        metrics.INPUTS_DOWN.labels(Input.MQTT).set(0)
        log.info("subscribed", broker=str(self._settings.broker), root=self._settings.root)

    def _on_connect_fail(self, *_: Any) -> None:
        # The client passes no cause, but calls this while it handles the exception.
        self._note(str(sys.exception()))

    def _on_disconnect(self, *_: Any) -> None:
        self._connection += 1
        if not self._closed and not self._error:
            self._note("it hung up. Does another gateway use this --mqtt-client-id?")

    def _note(self, trouble: str) -> None:
        metrics.INPUTS_DOWN.labels(Input.MQTT).set(1)
        if trouble != self._error:
            log.error("no MQTT broker", broker=str(self._settings.broker), reason=trouble)
        self._error = trouble
