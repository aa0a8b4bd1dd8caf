"""The demo from start to end: on the terminal alone, or with the console beside it."""

import webbrowser
from datetime import UTC, datetime
from itertools import count
from threading import Thread

from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.serving.address import Address
from coilwatch_cli.demo import scenario
from coilwatch_cli.demo.fleet import fleet_of, make_transformers
from coilwatch_cli.local.pipeline import LocalPipeline
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.web.server import Console
from coilwatch_console.web.settings import ConsoleSettings

_LATER_ROUND_S = 2.0
"""Once the scenario is over, a demo that is left running should cost little."""


class Demo:
    def __init__(self, fast: bool, as_json: bool) -> None:
        self._round_s = 0 if fast else scenario.ROUND_S
        self._transformers = make_transformers()
        self._printer = scenario.AlertPrinter(as_json)
        classifiers = map(Classifier, find_bundles(None).values())
        self._pipeline = LocalPipeline(
            classifiers, fleet_of(self._transformers), self._printer.on_record
        )

    async def run(self) -> None:
        await self._learn()
        await self._play_scenario()
        self._printer.echo("\nTo see the evidence in the web console: coilwatch demo --open")

    async def run_with_console(self, port: int, launch_browser: bool) -> None:
        """Run until cancelled."""
        view = ReadModel(partitions=1)
        self._pipeline.log.listeners.append(lambda record: view.take(record, datetime.now(UTC)))
        console = Console(view, self._pipeline.command, simulated=True)
        async with console.listening(ConsoleSettings(Address("127.0.0.1", port))) as url:
            await self._learn()
            await self._pipeline.tick()
            self._printer.echo(f"The console is at {url}")
            if launch_browser:
                # Some browsers do not return until they are closed.
                Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            await self._play_scenario()
            self._printer.echo(f"\nStill running at {url} until Ctrl-C.")
            later = count(scenario.ROUNDS)
            await scenario.play(
                self._pipeline, self._transformers, self._printer, later, _LATER_ROUND_S
            )

    async def _learn(self) -> None:
        self._printer.echo("Five simulated transformers send flux, vibration and ultrasound.")
        self._printer.echo("First a healthy week, to learn the baselines. T5 is two days old.")
        await scenario.send_history(self._pipeline, self._transformers)

    async def _play_scenario(self) -> None:
        self._printer.echo("Now live, two bursts a second.\n")
        rounds = range(scenario.ROUNDS)
        await scenario.play(
            self._pipeline, self._transformers, self._printer, rounds, self._round_s
        )
        self._printer.print_summary()
