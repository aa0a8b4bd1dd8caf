"""History that is imported commissions an asset, and live data goes on from it."""

import asyncio
from dataclasses import replace

import pytest

from coilwatch.schema import topics
from coilwatch.schema.alarms import Action, Alert, Command
from coilwatch_cli.local.playback import Playback
from tests.deployment import eventually

DAY = 144


class System:
    """The local pipeline, which is restarted from its stored state after each delivery."""

    def __init__(self):
        self.alerts = []
        self.playback = Playback(publish=self._keep)

    def receives(self, readings, backfill=False):
        async def deliver():
            if backfill:
                await self.playback.advance(readings[-1].time_ns)
                await self.playback.pipeline.push(replace(r, backfill=True) for r in readings)
            else:
                await self.playback.feed(readings)
            return await self.playback.finish()

        self.condition = asyncio.run(deliver())["T1"]
        self.playback.pipeline.restart()
        return self

    def applies(self, action, **fields):
        command = Command(id=action, asset="T1", action=action, by="operator", **fields)
        asyncio.run(self.playback.pipeline.command(command))

    @property
    def events(self):
        alerts = (a for a in self.alerts if a.category == "transformer")
        return [(a.condition, a.event, a.time, a.evidence.summary) for a in alerts]

    def _keep(self, record):
        if record.topic is topics.ALERTS:
            self.alerts.append(Alert.from_bytes(record.value))


@pytest.fixture(scope="module")
def backtest(readings):
    return System().receives(readings)


@pytest.mark.parametrize("days", [5, 16])
def test_live_data_after_an_import_gives_the_alarms_of_a_backtest(readings, backtest, days):
    past, live = readings[: days * DAY], readings[days * DAY :]

    system = System().receives(past, backfill=True).receives(past, backfill=True).receives(live)

    assert [event[:2] for event in backtest.events] == [("winding_hotter", "raised")]
    assert system.events == backtest.events
    assert system.condition.thermal == backtest.condition.thermal


def test_an_imported_fault_is_raised_only_once_live_data_comes(readings):
    system = System().receives(readings[:-1], backfill=True)
    assert system.alerts == []

    assert [event[0] for event in system.receives(readings[-1:]).events] == ["winding_hotter"]


def test_history_from_before_the_first_live_day_commissions_the_asset(readings):
    system = System().receives(readings[15 * DAY : 16 * DAY])
    assert system.condition.thermal.label == "unknown"

    system.receives(readings[: 16 * DAY], backfill=True).receives(readings[16 * DAY : 17 * DAY])

    assert system.condition.health == system.condition.thermal.label == "normal"
    assert system.condition.thermal.watched_h == pytest.approx(17 * 24, abs=0.5)


def test_after_close_a_fault_must_last_again_and_relearn_keeps_the_life_used(readings):
    system = System().receives(readings[: 20 * DAY])
    system.applies(Action.CLOSE, incident=system.alerts[0].incident)

    system.receives(readings[20 * DAY : 20 * DAY + 3])
    assert [event[1] for event in system.events] == ["raised", "closed"]

    system.applies(Action.RELEARN)
    status = system.receives(readings[20 * DAY + 3 : 20 * DAY + 6]).condition.thermal
    assert (status.progress < 0.1, round(status.watched_h / 24)) == (True, 20)


def test_an_import_that_would_leave_out_the_windings_is_refused(
    coilwatch, tmp_path, readings, write_log
):
    log = write_log(tmp_path / "log.csv", readings[:DAY])
    log.write_text(log.read_text().replace("Winding ", "TE-10"))
    command = "import", log, "--asset", "T1", "--data", tmp_path / "absent"

    assert "such as TE-10A, TE-10B, TE-10C" in coilwatch(*command, status=2).stderr
    assert "took current" in coilwatch(*command, "--reading", "current=I*", status=2).stderr


def test_import_through_kafka_commissions_and_may_be_repeated(
    coilwatch, deploy, tmp_path, readings, write_log
):
    log = write_log(tmp_path / "log.csv", readings)
    shorter = write_log(tmp_path / "short.csv", readings[:-6])
    with deploy().start("windowing", "alerting") as site:
        route = "--brokers", site.cluster.brokers, "--prefix", site.cluster.prefix
        for path in (shorter, log):
            coilwatch("import", path, "--asset", "T1", "--rated-current", 1000, *route)

        def hours_in_trends():
            return sum(trend["counts"]["load_pu"] for trend in site.json(topics.TRENDS)) / 6

        def watched_h():
            return ((site.conditions().get("T1") or {}).get("thermal") or {}).get("watched_h")

        eventually(lambda: watched_h() == round((len(readings) - 1) / 6, 1))
        assert eventually(lambda: hours_in_trends() >= 21 * 24 and hours_in_trends()) == 21 * 24
        assert site.conditions()["T1"]["thermal"]["progress"] == 1
        assert site.alerts(asset="T1", category="transformer") == []
