"""Seeded power cuts in the store: the outcome must be that of the same day with none."""

import asyncio
import shutil
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

import click
import numpy as np

from benchmarks.box.power_cut import DoomedLog
from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import Action, Alert, Command, Event
from coilwatch.schema.records import Record
from coilwatch.signals.captures import Block
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch.storage.sqlite_log import SqliteLog
from coilwatch.storage.sqlite_topics import SqliteReader
from coilwatch.stream.local import ManualClock
from coilwatch_cli.local.pipeline import LocalPipeline

_START_NS = 1_700_000_000 * 10**9
_STEP_NS = 10**8
_ASSETS = ("T1", "T2")
_ROUNDS = 40
_WITHIN_STATEMENTS = 30
_SOURCE = Source(Kind.VIBRATION, 3200.0, (Channel("core", "g"),))
_COMPARED = (topics.ALERTS, topics.TRENDS, topics.EVIDENCE, topics.DEAD_LETTERS)

StoryStep = Callable[[LocalPipeline], Awaitable[None]]
OpenLog = Callable[[Path, Path, Random, int], DoomedLog]


@dataclass
class CrashTally:
    cuts: Counter[str] = field(default_factory=Counter)
    stories: int = 0
    events: Counter[str] = field(default_factory=Counter)
    """The alerts that were compared, by event."""
    wrong: list[int] = field(default_factory=list)
    """The seeds of the stories that ended otherwise than with no cut."""


async def play_stories(cuts: int, seed: int = 0, open_log: OpenLog = DoomedLog) -> CrashTally:
    tally = CrashTally()
    for story in count(seed):
        if tally.cuts.total() >= cuts:
            break
        steps, expected = await _write_story(Random(story))
        with tempfile.TemporaryDirectory() as scratch:
            found = await _play_with_cuts(steps, Path(scratch), Random(story), open_log, tally)
        tally.stories += 1
        tally.events.update(Alert.from_bytes(value).event for value in expected[topics.ALERTS])
        tally.wrong += [story] * (found != expected)
    return tally


async def _write_story(
    random: Random,
) -> tuple[list[tuple[int, StoryStep]], dict[topics.Topic, list[bytes]]]:
    """Play a story in memory. Return its steps with their times, and what it published."""
    records: list[Record] = []
    clock, steps = ManualClock(_START_NS), []
    pipeline = LocalPipeline(publish=records.append, clock=clock)
    for step in _steps(random, clock, records):
        clock.now_ns += _STEP_NS
        steps.append((clock.now_ns, step))
        await step(pipeline)
    return steps, {topic: [r.value for r in records if r.topic == topic] for topic in _COMPARED}


def _steps(random: Random, clock: ManualClock, records: list[Record]) -> Iterator[StoryStep]:
    """Windings heat and cool, bursts come block by block, and an operator acknowledges."""
    is_hot, acknowledged = dict.fromkeys(_ASSETS, False), set()
    for _ in range(_ROUNDS):
        asset = random.choice(_ASSETS)
        is_hot[asset] ^= random.random() < 0.25
        degrees = (139 if is_hot[asset] else 125) + random.random()
        items: list[Block | Reading] = [Reading(asset, clock.now_ns, None, None, {"A": degrees})]
        for item in items + (_burst(asset, clock.now_ns, random) if random.random() < 0.4 else []):
            yield partial(_send, item)
            if random.random() < 0.5:
                yield LocalPipeline.drain
        yield random.choice([LocalPipeline.drain, LocalPipeline.tick])
        for alert in [Alert.from_bytes(r.value) for r in records if r.topic == topics.ALERTS]:
            if alert.event is Event.RAISED and alert.id not in acknowledged:
                acknowledged.add(alert.id)
                order = Command(
                    id=alert.id,
                    asset=alert.asset,
                    action=Action.ACKNOWLEDGE,
                    incident=alert.incident,
                    by="operator",
                )
                yield partial(LocalPipeline.command, command=order)
    # The hour's trend counts every reading and every window.
    clock.now_ns += 2 * 3600 * 10**9
    yield LocalPipeline.tick


def _burst(asset: str, now_ns: int, random: Random) -> list[Block]:
    noise = np.random.default_rng(random.getrandbits(32)).normal(0, 0.1, (1, 800))
    samples = np.sin(2 * np.pi * 100 * np.arange(800) / _SOURCE.rate_hz) + noise
    recording = Recording("burst", 50, {_SOURCE.kind: Track.of(_SOURCE, samples.astype("f4"))})
    return [block for _, block in recording.blocks(recording.capture(asset, now_ns), 0.1)]


async def _send(item: Block | Reading, pipeline: LocalPipeline) -> None:
    if refusals := pipeline.admit([protobuf.write_request(item)]):
        raise click.ClickException(refusals[0])


async def _play_with_cuts(
    steps: list[tuple[int, StoryStep]],
    scratch: Path,
    random: Random,
    open_log: OpenLog,
    tally: CrashTally,
) -> dict[topics.Topic, list[bytes]]:
    """A step that ended before the cut was acknowledged. Any other is done again after it."""
    clock, done, folder = ManualClock(_START_NS), 0, scratch / "0"
    folder.mkdir()
    while done < len(steps):
        remains = scratch / str(int(folder.name) + 1)
        with closing(open_log(folder, remains, random, _WITHIN_STATEMENTS)) as log:
            pipeline = LocalPipeline(clock=clock, log=log)
            while done < len(steps) and not log.cut:
                clock.now_ns, step = steps[done]
                await step(pipeline)
                log.settle()
                done += not log.cut
        if log.cut:
            tally.cuts[log.cut] += 1
            shutil.rmtree(folder)
            folder = remains
    with SqliteReader(SqliteLog(folder)) as reader:
        return {topic: [one.value for one in reader.read_to_end(topic)] for topic in _COMPARED}


@click.command("crashes")
@click.option("--cuts", default=10_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def command(cuts: int, seed: int) -> None:
    """Cut the store's power, and compare alerts, trends, evidence and dead letters byte by byte."""
    tally = asyncio.run(play_stories(cuts, seed))
    click.echo(f"{tally.cuts.total()} cuts in {tally.stories} stories: {dict(tally.cuts)}")
    click.echo(f"alerts compared: { {str(event): n for event, n in tally.events.items()} }")
    click.echo(f"stories that ended otherwise than with no cut: {len(tally.wrong)}")
    if tally.wrong:
        raise click.ClickException(f"see the seeds {tally.wrong[:10]}")
