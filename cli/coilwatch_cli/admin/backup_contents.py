"""Chooses what a backup holds, from any store of the topics. It knows no Kafka client."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from math import inf

from coilwatch.broker.partitioning import partition_of_state
from coilwatch.errors import BadInputError
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, Command
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Output, Record
from coilwatch.schema.topics import Topic
from coilwatch.stream.position import POSITION_KEY, Position
from coilwatch_cli.admin.backup_file import BACKED_UP

Read = Callable[[Topic, int], Iterable[Record]]
"""Yields one partition of a topic, in order."""


def contents(
    read: Read, partitions: Mapping[Topic, int], applied_to: Mapping[int, int]
) -> Iterator[Output]:
    """The state fixes the moment: later events are left out, and later commands still wait.

    `applied_to` gives the next command of each partition whose state holds no position.
    """
    applied_to, sequences = dict(applied_to), dict[str, float]()
    for record in _states(read, partitions[topics.ALERTING_STATE]):
        if record.key == POSITION_KEY:
            if position := Position.from_bytes(record.value):
                applied_to[record.partition] = position.commands.next
            continue
        if b"\0" not in record.key:
            sequences[record.key.decode(errors="replace")] = _sequence_of(record.value)
        yield Output(record.topic, record.key, record.value)
    for topic in (topic for topic in BACKED_UP if topic != topics.ALERTING_STATE):
        for number in range(partitions[topic]):
            for record in _latest(read(topic, number)) if topic.compacted else read(topic, number):
                value = record.value
                if topic == topics.ALERTS and _is_later(value, sequences):
                    continue
                if topic == topics.COMMANDS and record.offset < applied_to.get(number, 0):
                    value = _as_history(record)
                if value:
                    yield Output(topic, record.key, value)


def _latest(records: Iterable[Record]) -> list[Record]:
    return [record for record in {r.key: r for r in records}.values() if record.value]


def _states(read: Read, partitions: int) -> Iterator[Record]:
    """Hold one partition at a time. Records from before a change of count come last, and so win."""
    earlier = []
    for number in range(partitions):
        for record in _latest(read(topics.ALERTING_STATE, number)):
            if partition_of_state(record.key, partitions) == number:
                yield record
            else:
                earlier.append(record)
    yield from earlier


def _sequence_of(state: bytes) -> float:
    """Keep every event of an asset whose state cannot be read."""
    from coilwatch_alerting.state_store import stored_sequence  # slow, and restore needs none

    sequence = stored_sequence(state)
    return inf if sequence is None else sequence


def _is_later(value: bytes, sequences: Mapping[str, float]) -> bool:
    with suppress(BadInputError):
        alert = Alert.from_bytes(value)
        return alert.sequence > sequences.get(alert.asset, 0)
    return False


def _as_history(record: Record) -> bytes:
    """Return nothing for a record that was no command, which alerting has set aside."""
    with suppress(BadInputError):
        command = Command.from_bytes(record.value)
        record.check_key(command.asset)
        command.obeyed = command.obeyed or utc(record.appended_ns)
        return command.to_bytes()
    return b""
