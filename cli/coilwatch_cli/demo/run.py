"""The demo from start to end: on the terminal alone, or with the console beside it."""

import webbrowser
from datetime import UTC, datetime
from itertools import count
from threading import Thread

from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.serving.address import Address
from coilwatch_cli.demo import show
from coilwatch_cli.demo.fleet import fleet_of, make_transformers
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.routes import Console, Door

_LATER_ROUND_S = 2.0
"""Once the story is told, a demo that is left running should cost little."""


class Demo:
    def __init__(self, fast: bool, as_json: bool) -> None:
        self._round_s = 0 if fast else show.ROUND_S
        self._transformers = make_transformers()
        self._narrator = show.Narrator(as_json)
        classifiers = map(Classifier, find_bundles(None).values())
        self._pipeline = LocalPipeline(
            classifiers, fleet_of(self._transformers), self._narrator.hear
        )

    async def tell(self) -> None:
        await self._learn()
        await self._play_story()
        self._narrator.say("\nTo see the evidence in the web console: coilwatch demo --open")

    async def tell_with_console(self, port: int, launch_browser: bool) -> None:
        """Run until cancelled."""
        view = ReadModel(partitions=1)
        self._pipeline.log.listeners.append(lambda record: view.take(record, datetime.now(UTC)))
        console = Console(view, self._pipeline.command, simulated=True)
        async with console.listening(Door(Address("127.0.0.1", port))) as url:
            await self._learn()
            await self._pipeline.tick()
            self._narrator.say(f"The console is at {url}")
            if launch_browser:
                # Some browsers do not return until they are closed.
                Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            await self._play_story()
            self._narrator.say(f"\nStill running at {url} until Ctrl-C.")
            later = count(show.ROUNDS)
            await show.play(
                self._pipeline, self._transformers, self._narrator, later, _LATER_ROUND_S
            )

    async def _learn(self) -> None:
        self._narrator.say("Five simulated transformers send flux, vibration and ultrasound.")
        self._narrator.say("First a healthy week, to learn the baselines. T5 is two days old.")
        await show.send_history(self._pipeline, self._transformers)

    async def _play_story(self) -> None:
        self._narrator.say("Now live, two bursts a second.\n")
        rounds = range(show.ROUNDS)
        await show.play(self._pipeline, self._transformers, self._narrator, rounds, self._round_s)
        self._narrator.sum_up()
