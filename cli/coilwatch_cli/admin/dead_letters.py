"""Reads the dead letters, and decides what sending one again would publish."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from coilwatch.errors import BadInputError
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Command
from coilwatch.schema.records import DeadLetter, Output
from coilwatch.signals.captures import check_clock
from coilwatch.signals.windows import Window
from coilwatch.storage.topic_store import TopicStore
from coilwatch_gateway.inputs.mqtt_payloads import FORMS, read_payload
from coilwatch_gateway.validation import Item, check_time, sample_record


@dataclass(frozen=True)
class StoredLetter:
    id: str
    """Its partition and offset among the dead letters."""
    asset: str
    letter: DeadLetter


def read_letters(store: TopicStore, last: int | None = None) -> Iterator[StoredLetter]:
    with store.reader() as reader:
        if last:
            reader.skip_to_end(topics.DEAD_LETTERS, keep=last)
        for record in reader.read_to_end(topics.DEAD_LETTERS):
            with suppress(BadInputError):
                asset, letter = (
                    record.key.decode(errors="replace"),
                    DeadLetter.from_bytes(record.value),
                )
                yield StoredLetter(f"{record.partition}:{record.offset}", asset, letter)


def replay_outputs(stored: StoredLetter, now_ns: int) -> list[Output]:
    """Raises `BadInputError` for one that would only be set aside again."""
    letter = stored.letter
    value = b64decode(letter.value_base64)
    if letter.truncated or not value:
        raise BadInputError("its content was not kept, so its sender must send it again")
    if letter.topic not in (topics.SAMPLES.name, topics.WINDOWS.name, topics.COMMANDS.name):
        raise BadInputError(f"it is a record of {letter.topic}, which only its service may write")
    if letter.topic == topics.COMMANDS.name:
        return [Output(topics.COMMANDS, Command.from_bytes(value).asset.encode(), value)]
    if letter.topic == topics.WINDOWS.name:
        item = protobuf.read_window_record(value)
        check_clock(item.start_ns if isinstance(item, Window) else item.time_ns, now_ns)
        return [Output(topics.WINDOWS, item.asset.encode(), value)]
    from_gateway = letter.offset is None
    items = _read_sent(stored, value) if from_gateway else [protobuf.read_sample_record(value)]
    for sample in items:
        check_time(sample.time_ns, now_ns)
    return [sample_record(sample) for sample in items]


def _read_sent(stored: StoredLetter, payload: bytes) -> list[Item]:
    """Hold it to the asset that its sender was allowed. No payload is valid in two forms."""
    for form in FORMS:
        with suppress(BadInputError):
            return read_payload(stored.asset, form, payload)
    raise BadInputError(f"it would be refused again: {stored.letter.reason}")
