import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coilwatch.schema import protobuf, topics
from coilwatch.schema.alarms import State
from coilwatch.schema.verdicts import UNDECIDED
from coilwatch.signals.captures import Capture
from coilwatch.signals.quality import Defect
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_alerting.rules.voting import ballot_of

DAY = 86_400


def test_three_of_the_last_five_votes_raise_one_alarm(t1):
    for time, label in enumerate(["overload", "normal", "overload", "normal"]):
        t1.receives(label, at=[time])
    assert t1.events == []

    t1.receives("overload", at=range(4, 30))
    assert t1.events == ["overload raised"]
    assert t1.condition.health == "alarm"


def test_scattered_votes_never_add_up(t1):
    for time in range(30):
        t1.receives("unknown" if time % 3 else "overload", at=[time])

    assert t1.events == []


def test_a_knock_in_each_capture_is_outvoted(t1):
    t1.receives(
        ["normal", "arc", "arc", "normal", "normal", "normal"], at=range(9), seconds=1, confidence=1
    )

    assert t1.events == []


def test_a_long_capture_votes_each_second(t1):
    t1.receives("overload", at=[0], seconds=2.9)
    assert t1.events == []

    t1.receives("overload", at=[3], seconds=1)
    assert t1.events == ["overload raised"]


@given(seconds=st.floats(0.2, 30), line_hz=st.sampled_from([50, 60]))
def test_every_window_votes_in_exactly_one_ballot(seconds, line_hz):
    source = Source(Kind.FLUX, 1600, (Channel(),))
    capture = Capture("T1", "c", 1, round(seconds * 1e9), line_hz, (source,))

    ballots = dict.fromkeys(ballot_of(capture, index) for index in range(capture.windows))

    assert [index for ballot in ballots for index in ballot] == list(range(capture.windows))
    assert len(ballots) == max(1, int(capture.duration_s))


def test_a_sure_arc_is_raised_on_its_third_window(t1):
    t1.receives(["normal"] * 5 + ["arc"] * 3, at=[0], seconds=60, confidence=0.95)

    assert t1.events == ["arc raised"]
    assert t1.alarm("arc").severity == "critical"


def test_the_models_are_not_averaged_and_equal_labels_join(t1):
    t1.receives({"gaf": "loose_bolts", "convnext": "normal"}, at=range(20))
    t1.receives({"gaf": "loose_bolts", "convnext": "loose_bolts"}, at=range(20, 25))
    t1.receives({"gaf": "normal", "convnext": "loose_bolts"}, at=range(25, 50))

    assert t1.events == ["loose_bolts raised"]


def test_sensors_that_capture_apart_neither_dilute_nor_clear_each_other(t1):
    for time in range(0, 45, 3):
        t1.receives("arc", at=[time], kinds=[Kind.ULTRASOUND])
        t1.receives("normal", at=[time + 1, time + 2], kinds=[Kind.VIBRATION])
    t1.receives("normal", at=range(50, 70), kinds=[Kind.VIBRATION])

    assert t1.events == ["arc raised"]


def test_an_alarm_clears_only_after_ten_normal_votes_with_none_for_it(t1):
    t1.receives("arc", at=[0, 1, 2])
    t1.receives("normal", at=range(3, 12))
    t1.receives("arc", at=[12])
    t1.receives("normal", at=range(13, 22))
    assert t1.alarm("arc").active

    t1.receives("normal", at=[22])
    assert t1.events == ["arc raised", "arc cleared"]
    assert t1.alarm("arc").state is State.RETURNED_TO_NORMAL


def test_a_fault_that_hides_each_night_is_one_incident_and_stops_clearing(t1):
    for day in range(4):
        t1.receives("loose_winding", at=[day * DAY + hour * 3600 for hour in range(12)])
        t1.receives("normal", at=[day * DAY + hour * 3600 for hour in range(12, 24)])

    assert [alert.event for alert in t1.alerts] == ["raised", "cleared", "recurred"]
    assert len({alert.incident for alert in t1.alerts}) == 1
    t1.receives("normal", at=[5 * DAY])
    assert not t1.alarm("loose_winding").active


@pytest.mark.parametrize("verdict", sorted(UNDECIDED))
def test_not_knowing_neither_raises_nor_clears(t1, verdict):
    t1.receives(verdict, at=range(6))
    assert (t1.events, t1.condition.health) == ([], "unknown")

    t1.receives("arc", at=[6, 7, 8])
    t1.receives(verdict, at=range(9, 25))
    assert t1.events == ["arc raised"]


def test_the_death_of_the_sensor_that_showed_a_fault_does_not_clear_it(t1):
    t1.receives("arc", at=[0, 1, 2])
    t1.receives("normal", at=range(3, 20), defects={Kind.ULTRASOUND: Defect.FLAT})
    t1.waits(until=200)

    assert t1.events == ["arc raised", "sensor_dead raised"]
    assert t1.alarm("arc").stale


def test_silence_does_not_clear_an_alarm(t1):
    t1.receives("arc", at=[0, 1, 2])
    t1.waits(until=3600)

    assert t1.alarm("arc").state is State.UNACKNOWLEDGED
    assert t1.alarm("arc").stale


def test_old_healthy_data_does_not_clear_an_alarm(t1):
    t1.receives("arc", at=[100, 101, 102])
    t1.receives("normal", at=range(20))

    assert t1.alarm("arc").active


@settings(max_examples=15)
@given(order=st.lists(st.integers(0, 14), max_size=20))
def test_repeats_change_nothing(new_transformer, order):
    labels = ["arc"] * 4 + ["normal"] * 11
    once, repeated = new_transformer(), new_transformer()
    for time, label in enumerate(labels):
        once.receives(label, at=[time])
        for again in [time, *(earlier for earlier in order[time::4] if earlier <= time)]:
            repeated.receives(labels[again], at=[again])

    assert repeated.alerts == once.alerts
    assert once.events == ["arc raised", "arc cleared"]


def test_a_repeat_from_beyond_memory_makes_no_second_alarm(t1):
    t1.receives("arc", at=range(8), confidence=1)
    t1.receives("normal", at=range(8, 150))
    t1.receives("arc", at=range(8), confidence=1)

    assert t1.events == ["arc raised", "arc cleared"]


def test_late_data_alarms_as_delayed_and_backfill_does_not_alarm(t1):
    t1.receives("arc", at=[0, 1, 2], arrives=7200, backfill=True)
    assert t1.events == []
    assert "its waveforms are all history" in t1.condition.cannot_see[0]

    t1.receives("arc", at=[3, 4, 5], arrives=7200)
    assert t1.alarm("arc").delayed


def test_an_alarm_carries_its_evidence_and_its_windows_are_kept(t1):
    t1.receives({"gaf": "unknown", "convnext": "short_lower"}, at=range(20))

    (alert,) = t1.alerts
    kept = [protobuf.read_evidence_record(value) for value in t1.values(topics.EVIDENCE)]
    assert {(m.model, m.version, m.label) for m in alert.evidence.models} == {
        ("gaf", "v1", "unknown"),
        ("convnext", "v1", "short_lower"),
    }
    assert alert.evidence.models[1].source_weights["vibration"] == 1
    assert alert.evidence.confirm_with == ["turns ratio", "winding resistance"]
    assert [window.id for window, _ in kept[:3]] == alert.evidence.windows
    assert [incident for _, incident in kept] == [alert.incident] * 8
    assert list(t1.stored) == [b"T1"]


def test_an_arc_is_raised_and_cleared_while_a_reference_is_awaited(t1):
    t1.receives("arc", at=[0, 1, 2], judged=[Kind.ULTRASOUND])
    quiet = {"judged": [Kind.ULTRASOUND], "probabilities": {"normal": 0.9}, "awaits": True}
    t1.receives("unknown", at=range(3, 13), **quiet)

    assert t1.events == ["arc raised", "arc cleared"]
    assert (t1.condition.health, t1.condition.models[0].awaits_reference) == ("unknown", True)


def test_a_model_that_did_not_judge_the_flux_does_not_clear_what_the_flux_showed(t1):
    t1.receives("short_lower", at=[0, 1, 2])
    t1.receives("normal", at=range(3, 30), judged=[Kind.VIBRATION])

    assert t1.events == ["short_lower raised"]
