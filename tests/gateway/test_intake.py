"""What is taken and what is refused, with no process or socket."""

import time

import pytest

from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import DeadLetter
from coilwatch_gateway.intake import InputName, Intake
from coilwatch_gateway.rate_limit import Limits
from tests.gateway.past_limits import PAST_A_LIMIT, block

NOW_NS = 18 * 10**17


def reading(asset="T1", time_ns=NOW_NS, **values):
    values = {"temperatures_c": {"A": 200}, **values}
    return pb.PushRequest(reading=pb.Reading(asset=asset, time_ns=time_ns, **values))


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_request_past_a_limit_is_set_aside(limit):
    make, words = PAST_A_LIMIT[limit]

    admission = Intake().admit_request(make(), time.time_ns())

    assert words in admission.refusal
    assert [output.topic for output in admission.outputs] == [topics.DEAD_LETTERS]


def test_a_request_at_every_limit_is_taken():
    request = block(200_000, "T" * 128, 2_000_000, 16, ahead_s=299, duration_s=7 * 86_400)

    admission = Intake().admit_request(request, time.time_ns())

    assert (admission.refusal, admission.warning) == ("", "")
    assert [(o.topic, o.key) for o in admission.outputs] == [(topics.SAMPLES, b"T" * 128)]


def test_a_dropped_field_is_always_told_to_the_sender_and_kept_as_a_letter_once():
    intake = Intake()

    first, second = (intake.admit_request(reading(load_pu=80), NOW_NS) for _ in range(2))

    assert first.refusal == second.refusal == ""
    assert "load_pu is 80" in first.warning == second.warning
    assert first.warning in DeadLetter.from_bytes(first.letter.value).reason
    assert second.letter is None
    stored = protobuf.read_sample_record(first.records[0].value)
    assert (stored.temperatures_c, list(stored.dropped)) == ({"A": 200}, ["load_pu"])


@pytest.mark.parametrize("time_ns", [60 * 10**9, NOW_NS // 10**9, NOW_NS + 3600 * 10**9])
def test_a_wrong_clock_does_not_hide_a_live_reading_but_history_needs_its_time(time_ns):
    live = Intake().admit_request(reading(time_ns=time_ns), NOW_NS)
    history = Intake().admit_request(reading(time_ns=time_ns, backfill=True), NOW_NS)

    assert protobuf.read_sample_record(live.records[0].value).time_ns == NOW_NS
    assert "set the sender's clock" in live.warning
    assert "set the sender's clock" in history.refusal


def test_one_senders_flood_does_not_hide_anothers_mistake():
    intake = Intake()

    flood = [intake.refuse(InputName.MQTT, "T1", b"junk", "junk", NOW_NS) for _ in range(1000)]

    assert flood[-1].letter is None
    assert intake.refuse(InputName.MQTT, "T2", b"typo", "typo", NOW_NS).letter


def test_far_over_its_rate_an_asset_is_held_if_alone_and_refused_if_others_would_wait():
    intake, now_ns = Intake(Limits(asset_mb_per_s=0.01)), time.time_ns()

    def send(shared):
        return intake.admit_request(block(200_000, "T1"), now_ns, shared)

    deferred = [send(shared=True) for _ in range(126)]

    assert not any(admission.refusal or admission.hold_s for admission in deferred)
    assert "--asset-mb-per-s" in send(shared=True).refusal
    assert send(shared=False).hold_s > 80
    assert intake.admit_request(reading(time_ns=now_ns), now_ns, True).due_s <= time.monotonic()
