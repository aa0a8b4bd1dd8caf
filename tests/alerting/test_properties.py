"""Any mix of sensors, clocks, backfill, commands, model replies and restarts."""

from datetime import timedelta
from math import nan

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.schema import topics
from coilwatch.schema.alarms import Action, Alert, Nameplate
from coilwatch.schema.conditions import CONDITIONS
from coilwatch.schema.documents import utc
from coilwatch.schema.verdicts import UNDECIDED, Prediction
from coilwatch.signals.readings import Reading
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import (
    DAY,
    EPOCH_S,
    HOUR,
    Model,
    Partition,
    accelerometer,
    ns,
    windows,
)

CADENCE_S = 60
FRESH_S = 3 * CADENCE_S
CLOCKS = {
    "right": lambda now: now,
    "ahead": lambda now: now + 200,
    "a minute slow": lambda now: now - 60,
    "an hour slow": lambda now: now - HOUR,
    "stopped": lambda now: 0,
    "running back": lambda now: -now,
    "unset": lambda now: now + 946_684_800 - EPOCH_S,
}
clocks = st.sampled_from(["right"] * 3 + list(CLOCKS))
places = st.sampled_from("AB") | st.integers(0, 200).map(str)
degrees = st.floats(20, 130) | st.sampled_from([nan, -999, 0, 140, 200, 250, 3276.7])
replies = st.sampled_from(
    [None, lambda windows: [], lambda windows: [None] * len(windows), lambda windows: 1 / 0]
)
labels = st.just("normal") | st.sampled_from([*CONDITIONS, *sorted(UNDECIDED), "", "own label"])


class Site(RuleBasedStateMachine):
    """The test keeps its own account of when good data was last taken and had arrived."""

    @initialize(rated=st.sampled_from([None, 1000]))
    def start(self, rated):
        nameplate = Nameplate(rated_current_a=rated)
        policy = Policy(commissioning=Commissioning(0, 5), nameplate=nameplate, cadence_s=CADENCE_S)
        self.site = Partition(Fleet(listed={"T1": policy}), [Model("gaf"), Model("convnext")])
        self.good_at, self.sent, self.alerts = -1e9, [], []
        self.site.waits(until=0)

    @rule(
        clock=clocks,
        temperatures=st.dictionaries(places, degrees, max_size=16),
        load=st.sampled_from([None, 0, 0.5, 1.5, 80]),
        current=st.floats(0, 1e5),
        ambient=st.sampled_from([None, 20, nan]),
        backfill=st.booleans(),
        times=st.integers(1, 4),
    )
    def readings(self, clock, temperatures, load, current, ambient, backfill, times):
        for _ in range(times):
            dated = self._step(clock)
            values = load, None, temperatures, backfill, ambient, {"A": current}
            self.site.receives([Reading("T1", ns(dated), *values)])
            if not backfill and any(-60 <= c < 135 for c in temperatures.values()):
                self._note_good(dated)

    @rule(
        clock=clocks,
        sensor=st.just(0) | st.integers(0, 100),
        flat=st.booleans(),
        hum=st.sampled_from([1, 1, 0, 5]),
        backfill=st.booleans(),
        cut_short=st.booleans(),
        times=st.integers(1, 6),
    )
    def captures(self, clock, sensor, flat, hum, backfill, cut_short, times):
        for _ in range(times):
            dated, sources = self._step(clock), (accelerometer(f"acc {sensor}"),)
            made = windows(
                dated - 1, sources, 0.6, flat, hum, id=str(self.site.now), backfill=backfill
            )
            self.site.receives(list(made)[: 2 if cut_short else None])
            if not (flat or backfill):
                self._note_good(dated)

    @rule(clock=clocks, seconds=st.sampled_from([150, 200, HOUR]))
    def healthy_data_and_then_none(self, clock, seconds):
        for model in self.site.models:
            model.label, model.reply = "normal", None
        dated = self._step(clock)
        self.site.receives([*windows(dated), Reading("T1", ns(dated), 0.5, None, {"A": 70})])
        self._note_good(dated + 0.2)
        self.site.waits(until=self.site.now + seconds)

    @rule(which=st.integers(0, 1), label=labels, reply=replies, confidence=st.floats())
    def a_model_changes(self, which, label, reply, confidence):
        model = self.site.models[which]
        odd = Prediction(model.model, "v2", label, confidence)
        model.label, model.reply = label, reply if label == "normal" else lambda w: [odd] * len(w)

    @rule(action=st.sampled_from(Action), which=st.integers(0, 3), finding=labels)
    def a_command(self, action, which, finding):
        asset = self.site.alerting.store.lookup("T1")
        incidents = [alarm.incident for alarm in asset.state.incidents.alarms.values()] or ["none"]
        fields = {
            "incident": incidents[which % len(incidents)],
            "until": utc(ns(self.site.now)) + timedelta(hours=1),
            "finding": finding or None,
        }
        self.sent.append(self.site.commands(action, **fields))

    @rule()
    def every_command_comes_again(self):
        published = len(self.site.alerts), len(self.site.dead_letters)
        self.site.delivers(self.sent)
        assert (len(self.site.alerts), len(self.site.dead_letters)) == published

    @rule()
    def a_restart(self):
        self.site.restart()

    @rule(seconds=st.sampled_from([10, 170, 200, HOUR, 8 * DAY]), caught_up=st.booleans())
    def time_passes(self, seconds, caught_up):
        self.site.waits(until=self.site.now + seconds, behind_ns=0 if caught_up else 10**12)

    @rule(
        clock=st.sampled_from(sorted(CLOCKS, reverse=True)),
        place=places,
        hot=st.floats(145, 229),
        beside=degrees,
        restarts=st.booleans(),
    )
    def a_lasting_over_temperature_alarms(self, clock, place, hot, beside, restarts):
        state = self.site.alerting.store.lookup("T1").state
        if state.out_of_service:
            self.site.commands("return_to_service")
        if earlier := state.incidents.active("winding_overheated"):
            self.site.commands("close", incident=earlier.incident)
        for _ in range(8):
            dated = self._step(clock)
            self.site.receives(
                [Reading("T1", ns(dated), None, None, {"other": beside, place: hot})]
            )
            if restarts:
                self.site.restart()
        assert self.site.settled().health == "alarm"
        assert self.site.alarm("winding_overheated").active
        self._note_good(dated)

    @invariant()
    def normal_rests_on_fresh_evidence(self):
        self.site.waits(until=self.site.now + 10)
        if (
            self.site.values(topics.CONDITION, "T1")[-1]
            and self.site.condition().health == "normal"
        ):
            assert self.site.now - self.good_at <= FRESH_S

    @invariant()
    def nothing_raises_and_every_event_counts_once(self):
        assert [one.reason for one in self.site.dead_letters if one.topic != "commands"] == []
        self.alerts += map(Alert.from_bytes, self.site.values(topics.ALERTS)[len(self.alerts) :])
        alerts = self.alerts
        assert [alert.sequence for alert in alerts] == list(range(1, len(alerts) + 1))
        assert len({alert.id for alert in alerts}) == len(alerts)

    def _step(self, clock):
        self.site.now += 10
        return CLOCKS[clock](self.site.now)

    def _note_good(self, dated):
        self.good_at = max(self.good_at, min(dated, self.site.now))


TestSite = Site.TestCase
TestSite.settings = settings(max_examples=25, stateful_step_count=25)
