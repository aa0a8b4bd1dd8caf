"""Plays the story to a site, as its sensors and its control room, one scene at a time."""

import time
from collections import Counter
from concurrent.futures import Future

from benchmarks.resilience.site import Site
from benchmarks.resilience.story import ACKNOWLEDGING, Cue, cohort, cues_of
from coilwatch.schema import topics
from coilwatch.schema.alarms import Action, Command
from coilwatch.schema.conditions import Category
from coilwatch.schema.records import Output


class Play:
    def __init__(self, site: Site, start_ns: int) -> None:
        self.site = site
        self.start_ns = start_ns
        self.scene = -1
        self.windows: Counter[str] = Counter()
        """By asset: how many the captures sent whole so far yield."""
        self.commands: dict[Output, Future[None]] = {}
        self.acknowledged: dict[str, str] = {}
        """The asset of each incident for which an acknowledgement has been sent."""
        self.poisons = 0
        self._cues: list[Cue | Command] = []
        self._played = 0
        self._cue_s = 0.0

    def begin_scene(self, lasts_s: float, commands_at: float) -> None:
        """Load the next scene. The operator acts once the share `commands_at` of it is played."""
        self.scene += 1
        self._cues = list(cues_of(self.scene, self.start_ns))
        place = int(commands_at * len(self._cues))
        self._cues[place:place] = self._acknowledgements()
        self._played, self._cue_s = 0, lasts_s / len(self._cues)

    def until(self, share: float) -> None:
        """Play on to a share of the scene."""
        due_s = time.monotonic()
        for cue in self._cues[self._played : round(share * len(self._cues))]:
            self._played += 1
            due_s += self._cue_s
            time.sleep(max(0.0, due_s - time.monotonic()))
            if isinstance(cue, Command):
                output = Output(topics.COMMANDS, cue.asset.encode(), cue.to_bytes())
                self.commands[output] = self.site.publisher.publish(output)
                self.acknowledged[str(cue.incident)] = cue.asset
            else:
                self.site.sender.send(cue.item)
                self.windows[cue.item.asset] += cue.windows

    def settle(self) -> None:
        """Wait until alerting has stored what came of all that was played."""
        self.site.wait(f"scene {self.scene} to be judged", self._is_judged)

    def finish(self) -> None:
        self.until(1)
        self.settle()

    def not_judged(self) -> Counter[str]:
        assets = self.site.assets().values()
        return sum((Counter(asset.state.not_judged) for asset in assets), Counter())

    def _acknowledgements(self) -> list[Command]:
        """Each comes twice, as from a control room that saw no confirmation."""
        if self.scene < ACKNOWLEDGING:
            return []
        assets = self.site.assets()
        return 2 * [
            Command(
                id=f"ack-{alarm.incident}",
                asset=name,
                action=Action.ACKNOWLEDGE,
                by="operator",
                incident=alarm.incident,
            )
            for name in cohort(self.scene - ACKNOWLEDGING)
            for _, alarm in sorted(assets[name].state.incidents.alarms.items())
            if alarm.category is Category.TRANSFORMER
        ]

    def _is_judged(self) -> bool:
        for output, confirmed in self.commands.items():
            if confirmed.done() and confirmed.exception():
                self.commands[output] = self.site.publisher.publish(output)
        assets = self.site.assets()
        judged = Counter({name: asset.state.windows for name, asset in assets.items()})
        receipts = {r.command.incident for asset in assets.values() for r in asset.state.receipts}
        return judged >= self.windows and receipts >= set(self.acknowledged)
