"""The short form of the fault suite: a disturbed run must leave what an undisturbed one does."""

import time
from copy import deepcopy

import pytest

from benchmarks.resilience import faults, load
from benchmarks.resilience.faults import ROLES, Fault
from benchmarks.resilience.outcome import differences
from benchmarks.resilience.rounds import PATIENT, run_round, run_undisturbed
from benchmarks.resilience.site import WORKERS, Site
from benchmarks.resilience.story import FAULTS, cohort
from tools.local_kafka import LocalCluster

SHORT_FORM = [
    Fault(faults.kill, ("gateway", *WORKERS)),
    Fault(faults.poison),
    Fault(faults.pause, WORKERS),
    Fault(faults.scale_up, WORKERS),
    Fault(faults.restart_broker),
    Fault(faults.terminate, ROLES),
    Fault(faults.remove, ("gaf",)),
]
START_NS = time.time_ns() - 86_400 * 10**9


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """One of our own, since it is restarted."""
    kafka = LocalCluster(tmp_path_factory.mktemp("broker"), 1)
    kafka.start()
    yield kafka
    kafka.kill()


@pytest.fixture(scope="module")
def calm(broker):
    return run_undisturbed(broker, broker.folder / "calm", START_NS, len(SHORT_FORM))


@pytest.fixture(scope="module")
def site(broker, calm):
    with Site(broker, broker.folder / "disturbed", 2, PATIENT) as site:
        yield site


def test_the_undisturbed_story_has_all_that_a_fault_could_lose(calm):
    assert not list(differences(calm, calm))
    for asset, fault in zip(cohort(0), FAULTS, strict=True):
        history = calm.assets[asset]
        events = [alert.event for alert in history.alerts if alert.condition == fault]
        assert events == ["raised", "acknowledged", "cleared"]
        assert (len(history.windows), len(history.baselines), history.not_judged) == (28, 1, {})


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda h: h.windows.pop(), "27 cut"),
        (lambda h: h.windows.reverse(), "not the undisturbed"),
        (lambda h: setattr(h, "heard", 29), "29 heard"),
        (lambda h: h.alerts.pop(), "its events are"),
        (lambda h: h.alerts.append(h.alerts[0]), "more than one incident"),
        (lambda h: h.alerts.append(h.alerts.pop().model_copy(update={"id": "x"})), "its events"),
        (lambda h: h.acknowledged.clear(), "acknowledgement is lost"),
        (lambda h: h.baselines.clear(), "baselines differ"),
    ],
)
def test_the_comparison_notices_each_kind_of_loss(calm, spoil, told):
    spoilt = deepcopy(calm)
    spoil(spoilt.assets[cohort(0)[0]])

    assert told in "\n".join(differences(spoilt, calm))


def test_no_fault_loses_or_doubles_anything(site, calm):
    done = run_round(site, START_NS, calm, SHORT_FORM, seed=0, say=print)

    assert done.problems == []
    assert done.counts["assets with the undisturbed events"] >= done.counts["assets"] / 2
    assert done.counts["windows counted as not judged"] > 0


def test_a_burst_beyond_capacity_drains_with_nothing_dropped(site):
    done = load.overload(site, gauging=300, seconds=0.3, times=10)

    assert (done.heard, done.not_judged, done.spoilt) == (done.sent, 0, 0)


def test_sigterm_ends_every_service_while_kafka_is_away(site):
    site.wait_until_ready()
    site.kafka.kill()
    for service in site.services.values():
        service.process.terminate()

    statuses = {name: service.process.wait(60) for name, service in site.services.items()}
    assert statuses == dict.fromkeys(site.services, 0)
