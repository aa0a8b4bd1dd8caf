"""A bad value in a reading spoils only itself."""

import random
from math import inf, isnan, nan

import pytest

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema import protobuf
from coilwatch.signals.readings import Reading

WHOLE = {
    "load_pu": 0.0,
    "voltage_pu": 1.01,
    "temperatures_c": {"A": 190.0, "B": 84.0},
    "ambient_c": -5.0,
    "currents_a": {"A": 410.0, "B": 0.0},
    "voltages_v": {"AB": 401.0},
    "power_factor": 0.92,
    "leading": False,
    "reverse_flow": True,
    "fans_on": False,
}
BAD = {
    "load_pu": [80, -0.1, nan, inf],
    "voltage_pu": [400, nan],
    "temperatures_c": [{"": 80.0}, {"\n": 80.0}, {str(n): 80.0 for n in range(17)}],
    "ambient_c": [293, -273],
    "currents_a": [{"A": -410.0}, {"A": nan}, {str(n): 1.0 for n in range(7)}],
    "voltages_v": [{"A": inf}],
    "power_factor": [-0.9, 92],
}


def test_any_mix_of_bad_fields_leaves_the_good_ones_through_a_record():
    chance = random.Random(0)
    for _ in range(300):
        bad = {name: chance.choice(values) for name, values in BAD.items() if chance.random() < 0.4}
        good = {name: value for name, value in WHOLE.items() if name not in bad}

        sent = protobuf.read_reading(pb.Reading(asset="T1", time_ns=1, **good, **bad))
        stored = protobuf.read_sample_record(protobuf.write_sample_record(sent))

        assert stored == sent
        assert {name: getattr(stored, name) for name in stored.quantities} == good
        assert stored.dropped.keys() == bad.keys()
        assert all(name in reason for name, reason in stored.dropped.items())


def test_one_bad_phase_leaves_the_others():
    reading = Reading("T1", 1, currents_a={"A": 410, "B": -1})

    assert reading.currents_a == {"A": 410}
    assert "currents_a at 'B' is -1" in reading.complaint


@pytest.mark.parametrize("value", [nan, inf, -inf])
def test_a_probe_that_gives_no_number_is_kept_as_broken(value):
    reading = Reading("T1", 1, temperatures_c={"A": value, "B": 190}, ambient_c=value)

    assert isnan(reading.temperatures_c["A"])
    assert isnan(reading.ambient_c)
    assert reading.temperatures_c["B"] == 190
    assert not reading.dropped


def test_a_reading_with_nothing_left_is_refused_with_the_cause():
    with pytest.raises(BadInputError, match="load_pu is 80, outside 0 to 5; give it per unit"):
        Reading("T1", 1, load_pu=80)
    with pytest.raises(BadInputError, match="holds no value"):
        Reading("T1", 1)


def test_a_sender_cannot_swell_the_list_of_dropped_fields():
    dropped = {"load_pu": "x" * 10_000} | {str(n): "x" for n in range(1000)}

    reading = protobuf.read_reading(
        pb.Reading(asset="T1", time_ns=1, fans_on=True, dropped=dropped)
    )

    assert reading.dropped == {"load_pu": "x" * 200}
