from datetime import UTC, datetime, timedelta, timezone

import pytest

from coilwatch.schema.alarms import State

DAY = 86_400


def at(seconds):
    return datetime.fromtimestamp(1_800_000_000 + seconds, UTC)


@pytest.fixture
def t1(t1):
    t1.receives("arc", at=[0, 1, 2])
    return t1


def test_an_incident_from_raising_to_the_crews_finding(t1):
    t1.commands("acknowledge", "arc")
    t1.receives("normal", at=range(3, 13))
    t1.commands("close", "arc", finding="arc", note="tracking on the B terminal")

    assert [alert.state for alert in t1.alerts] == [
        State.UNACKNOWLEDGED,
        State.ACKNOWLEDGED,
        State.RETURNED_TO_NORMAL,
        State.CLOSED,
    ]
    assert [alert.sequence for alert in t1.alerts] == [1, 2, 3, 4]
    assert len({alert.id for alert in t1.alerts}) == 4
    closed = t1.alerts[-1]
    assert (closed.finding, closed.by, closed.time) == ("arc", "operator", at(12))
    assert (t1.condition.alarms, t1.condition.sequence) == ([], 4)


def test_a_command_that_comes_twice_applies_once(t1):
    t1.commands("shelve", "arc", id="first", until=at(100))
    t1.commands("unshelve", "arc")
    t1.commands("shelve", "arc", id="first", until=at(100))

    assert t1.events == ["arc raised", "arc shelved", "arc unshelved"]


def test_a_command_for_an_earlier_incident_does_not_touch_the_next(t1):
    earlier = t1.alarm("arc").incident
    t1.commands("close", "arc")
    t1.receives("arc", at=[3, 4])
    assert t1.condition.alarms == []
    t1.receives("arc", at=[5])

    refusal = t1.commands("acknowledge", incident=earlier)

    assert "is closed" in refusal
    assert t1.condition.receipts[-1].refusal == refusal
    assert t1.alarm("arc").state is State.UNACKNOWLEDGED


def test_a_shelved_alarm_is_quiet_and_comes_back_unacknowledged(t1):
    t1.commands("acknowledge", "arc")
    t1.commands("shelve", "arc", until=at(100).astimezone(timezone(timedelta(hours=2))))
    t1.receives("normal", at=range(3, 13))
    t1.receives("arc", at=[13, 14, 15])
    t1.waits(until=99)
    assert t1.events[-1] == "arc shelved"
    assert t1.alarm("arc").shelved_until.utcoffset() == timedelta(0)

    t1.waits(until=100, caught_up=False)
    assert t1.events[-2:] == ["arc shelved", "arc unshelved"]
    assert t1.alarm("arc").state is State.UNACKNOWLEDGED


@pytest.mark.parametrize("until", [1, 31 * DAY])
def test_a_shelf_must_end_within_thirty_days(t1, until):
    assert "30 days" in t1.commands("shelve", "arc", until=at(until))
    assert t1.events == ["arc raised"]


def test_shelving_one_condition_does_not_hide_another(t1):
    t1.commands("shelve", "arc", until=at(100))
    t1.receives("overload", at=[3, 4, 5])

    assert t1.events[-1] == "overload raised"


def test_out_of_service_nothing_alarms_and_the_return_shows_what_remains(t1):
    t1.commands("remove_from_service")
    t1.receives("overload", at=range(3, 10))
    t1.reads(at=[10, 11, 12], temperatures_c={"A": 200})
    t1.waits(until=10 * DAY)
    assert (t1.condition.health, t1.alarm("arc").state) == ("out_of_service", State.OUT_OF_SERVICE)

    t1.commands("return_to_service")
    t1.waits(until=10 * DAY + 1)
    assert t1.events == ["arc raised", "arc removed_from_service", "arc returned_to_service"]
    assert t1.alarm("arc").state is State.UNACKNOWLEDGED


def test_a_fault_long_after_the_last_is_a_new_incident(t1):
    t1.receives("normal", at=range(3, 13))
    t1.receives("arc", at=[8 * DAY, 8 * DAY + 1, 8 * DAY + 2])

    assert t1.events == ["arc raised", "arc cleared", "arc closed", "arc raised"]
    assert t1.alerts[0].incident != t1.alerts[-1].incident


def test_a_test_alarm_is_marked_and_goes_when_acknowledged_or_by_itself(t1):
    t1.commands("test")
    assert t1.alarm("test").category == "test"
    t1.commands("acknowledge", "test")
    t1.commands("test")
    t1.waits(until=700)

    assert t1.events[1:] == [
        f"test {e}" for e in ("raised", "acknowledged", "closed", "raised", "closed")
    ]


def test_closing_a_fault_that_is_still_there_does_not_make_the_asset_normal(t1):
    both = {"gaf": "normal", "convnext": "arc"}
    t1.receives(both, at=[0, 1, 2])
    t1.commands("close", "arc", finding="arc")
    assert t1.condition.health == "unknown"

    t1.receives(both, at=[3])
    assert t1.condition.health == "unknown"

    t1.receives({"gaf": "normal", "convnext": "normal"}, at=[4])
    assert t1.condition.health == "normal"
