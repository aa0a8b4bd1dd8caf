import time
import uuid
from contextlib import closing, suppress

import click

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch.storage.topic_store import TopicStore
from coilwatch_cli.connections import setting, store_options


@click.command("test-alarm")
@store_options
@setting("--timeout-s", type=click.IntRange(1), default=60, help="How long to wait for it.")
@click.option("--json", "as_json", is_flag=True, help="Print the alert itself.")
def command(store: TopicStore, timeout_s: int, as_json: bool) -> None:
    """Raise an alarm that is marked as a test, and wait until it is on the alert topic."""
    from coilwatch.schema import topics
    from coilwatch.schema.alarms import SYSTEM_ASSET, Action, Alert, Command, Event
    from coilwatch.schema.records import Output

    name = str(uuid.uuid4())
    order = Command(id=name, asset=SYSTEM_ASSET, action=Action.TEST, by="test-alarm", note=name)
    with store.reader() as reader:
        reader.skip_to_end(topics.ALERTS)
        with closing(store.publisher()) as publisher:
            publisher.publish_all(
                [Output(topics.COMMANDS, SYSTEM_ASSET.encode(), order.to_bytes())]
            )
        sent_s = time.monotonic()
        for record in reader.follow(topics.ALERTS, timeout_s):
            with suppress(BadInputError):
                alert = Alert.from_bytes(record.value)
                if alert.note == name and alert.event is Event.RAISED:
                    took = f"{time.monotonic() - sent_s:.1f} s"
                    said = f"The test alarm {alert.incident} reached the alert topic in {took}."
                    click.echo(record.value.decode() if as_json else said)
                    return
    raise UnavailableError(
        f"no test alarm came in {timeout_s} s. Is alerting running? Try `coilwatch doctor`."
    )
