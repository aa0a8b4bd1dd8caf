import csv
import io
import re
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from coilwatch.schema import topics
from coilwatch.schema.alarms import (
    Alarm,
    Alert,
    AssetCondition,
    Command,
    Evidence,
    Nameplate,
    SensorStatus,
)
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import unix_ns
from coilwatch.schema.protobuf import write_window_record
from coilwatch.schema.records import Record
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.signals.sources import Channel
from coilwatch_console.fleet_report.formats import as_csv, as_page
from coilwatch_console.fleet_report.period import FleetPeriod, Period
from coilwatch_console.fleet_report.priority import rank_units
from tests.gateway.rig import SOURCES, hum

START = datetime(2030, 1, 1, tzinfo=UTC)


def at(hour):
    return START + timedelta(hours=hour)


def alarm(label, hour=0, **fields):
    meaning = meaning_of(label)
    return Alarm(
        incident=f"{label}-{hour}",
        condition=label,
        category=meaning.category,
        severity=meaning.severity,
        raised=at(hour),
        evidence=Evidence(summary=f"{meaning.words}."),
        **fields,
    )


class Site:
    """The records of a period of 100 hours."""

    def __init__(self):
        self.records = []

    def has(self, asset, *alarms, health="normal", hours=range(100), ageing_rate=0.1, **plate):
        empty = {"models": [], "baselines": [], "temperatures_c": {}, "receipts": []}
        unknown = {
            "heard": plate.pop("heard", None),
            "load_pu": None,
            "voltage_pu": None,
            "sequence": 0,
        }
        empty |= plate.pop("shows", {})
        stated = {"health": health, "nameplate": Nameplate(**plate), "alarms": list(alarms)}
        condition = AssetCondition(asset=asset, time=at(100), **empty | unknown | stated)
        self._add(topics.CONDITION, condition)
        for hour in hours:
            means = {"ageing_rate": ageing_rate, "load_pu": 0.5 + hour / 1000}
            self._add(topics.TRENDS, Trend(asset=asset, hour=at(hour), means=means))
        for one in alarms:
            self._alert(asset, one, "raised", one.raised)

    def closed(self, asset, label, raised, closed, finding):
        self._alert(asset, alarm(label, raised), "raised", at(raised))
        over = alarm(label, raised, closed=True, active=False, finding=finding)
        self._alert(asset, over, "closed", at(closed))

    def commands(self, asset, action, hour):
        self._add(topics.COMMANDS, Command(id=str(hour), asset=asset, action=action, by="op"), hour)

    def sends(self, asset, sensor):
        source = replace(SOURCES[1], channels=(Channel("core", "g", sensor),))
        window = write_window_record(next(hum(sources=[source]).windows()))
        empty = {"indicators": {}, "expected": {}}
        latest = Snapshot(asset=asset, time=at(99), window_base64=b64encode(window), **empty)
        key = f"{asset}\0layout".encode()
        self.records.append(Record(topics.SNAPSHOTS, 0, 0, 0, key, latest.to_bytes()))

    def ranked(self):
        fleet = FleetPeriod(Period(at(0), at(100)))
        for record in self.records:
            fleet.take(record)
        return rank_units(fleet)

    def rows(self):
        return {row["asset"]: row for row in csv.DictReader(io.StringIO(as_csv(self.ranked())))}

    def _alert(self, asset, one, event, time):
        alert = Alert(**dict(one), id=event, asset=asset, sequence=0, event=event, time=time)
        self._add(topics.ALERTS, alert)

    def _add(self, topic, document, hour=0):
        key = document.asset.encode()
        self.records.append(Record(topic, 0, 0, unix_ns(at(hour)), key, document.to_bytes()))


@pytest.fixture
def site():
    return Site()


@pytest.mark.parametrize(
    ("sensor_is", "advice"),
    [("ok", "Let its commissioning finish"), ("faulty", "Restore its monitoring")],
)
def test_a_new_unit_whose_sensors_work_needs_no_repair_of_them(site, sensor_is, advice):
    sensor = SensorStatus(name="flux", status=sensor_is, heard=at(100), taken=at(100), value=None)
    learning = BaselineStatus(["flux"], "unknown", 0, 0.4, "8 days more of running", [], [])
    shows = {"sensors": [sensor], "baselines": [learning], "reason": "A reference is awaited."}
    site.has("new", health="unknown", shows=shows)

    row = site.rows()["new"]

    assert row["advice"] == advice
    assert "A reference is awaited." in row["reasons"]


def test_units_are_ranked_by_condition_ageing_and_criticality(site):
    site.has("well")
    site.has("unseen", health="unknown", hours=[])
    site.has("old", installed=1995, criticality="low")
    site.has("advised", alarm("dc_bias"))
    site.has("ageing", ageing_rate=1.4)
    site.has("hot", alarm("winding_hotter"), health="alarm")
    site.has("vital", ageing_rate=1.4, criticality="high")

    rows = site.rows()

    assert [(asset, row["priority"], row["advice"]) for asset, row in rows.items()] == [
        ("vital", "6", "Relieve its load, or plan to replace it"),
        ("hot", "5", "Inspect and repair"),
        ("ageing", "3", "Relieve its load, or plan to replace it"),
        ("advised", "2", "Look at it on the next visit"),
        ("old", "1", "Look at it on the next visit"),
        ("unseen", "0", "Restore its monitoring"),
        ("well", "0", "No action"),
    ]
    assert [asset for asset, row in rows.items() if not row["reasons"]] == ["well"]
    assert "35 years" in rows["old"]["reasons"]


def test_only_incidents_that_were_open_in_the_period_count(site):
    site.has("T1", alarm("sensor_dead", 50), alarm("arc", 100))
    site.closed("T1", "arc", raised=-30, closed=-20, finding="arc")
    site.closed("T1", "loose_bolts", raised=-10, closed=10, finding="loose_bolts")
    site.closed("T1", "abnormal_change", raised=90, closed=110, finding="normal")

    row = site.rows()["T1"]

    counted = ("alarms", "monitoring_alarms", "faults_found", "false_alarms")
    assert [row[name] for name in counted] == ["2", "1", "1", "1"]


def test_availability_leaves_out_maintenance_and_the_time_before_the_first_data(site):
    site.has("new", hours=range(60, 90))
    site.has("back", hours=[-500, *range(75, 120)])
    site.has("serviced", hours=[*range(20), *range(60, 100), 99])
    site.commands("serviced", "remove_from_service", 20)
    site.commands("serviced", "return_to_service", 60)

    rows = site.rows()

    shares = {asset: row["availability"] for asset, row in rows.items()}
    assert shares == {"new": "0.75", "back": "0.25", "serviced": "1"}
    assert rows["serviced"]["hours_out_of_service"] == "40"
    assert rows["back"]["peak_load_pu"] == "0.599"


def test_a_report_on_the_first_morning_counts_its_alarms_and_misses_no_hour(site):
    site.has("T1", alarm("arc", 101), health="alarm", hours=[], heard=at(101))
    fleet = FleetPeriod(Period(at(0), at(100), now=at(101.5)))
    for record in site.records:
        fleet.take(record)

    (row,) = csv.DictReader(io.StringIO(as_csv(rank_units(fleet))))

    assert (row["alarms"], row["availability"]) == ("1", "")


def test_a_fault_with_two_incidents_is_one_reason(site):
    site.has("T1")
    for label in ("loose_bolts", "abnormal_change"):
        site.closed("T1", label, 1, 2, "loose_bolts")

    assert site.rows()["T1"]["reasons"] == "The crew found loose bolts on 2030-01-01."


def test_simulated_units_are_marked_and_no_real_one_is(site):
    def notices():
        page = as_page(site.ranked(), Period(at(0), at(100)), "", at(100))
        return re.findall(r'class="notice" id="(.*?)"', page), page.count(">Simulated<")

    site.has("T1")
    site.sends("T1", "simulated_core")
    assert notices() == (["simulated"], 1)

    site.has("T2")
    site.sends("T2", "serial 4711")
    assert notices() == (["partly-simulated"], 1)
    assert [row["simulated"] for row in site.rows().values()] == ["yes", "no"]

    site.sends("T1", "serial 4712")
    assert notices() == ([], 0)


def test_names_stay_text(site):
    site.has("=1+1", name="<script>alert(1)</script>")

    page = as_page(site.ranked(), Period(at(0), at(100)), "", at(100))

    assert list(site.rows()) == ["'=1+1"]
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_the_command_writes_both_files_from_kafka(site, deploy, coilwatch, tmp_path):
    site.has("T1", alarm("arc"), health="alarm", hours=[], site="North")
    site.has("T2", hours=[], site="South")
    page, table = tmp_path / "fleet.html", tmp_path / "fleet.csv"
    with deploy() as deployment:
        for record in site.records:
            deployment.produce(record.topic, record.key.decode(), record.value)
        cluster = "--brokers", deployment.cluster.brokers, "--prefix", deployment.cluster.prefix

        coilwatch("report", *cluster, "--out", page, "--csv", table, "--site", "north")
        refused = coilwatch("report", *cluster, "--csv", page, status=2)

    rows = list(csv.DictReader(table.open(encoding="utf-8-sig")))
    assert [(row["asset"], row["advice"]) for row in rows] == [("T1", "Inspect and repair")]
    assert "Arc discharge" in page.read_text()
    assert "no earlier output" in refused.stderr
