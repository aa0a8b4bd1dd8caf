import json

import numpy as np
import pytest

from coilwatch.baseline.survey import survey
from coilwatch.errors import BadInputError
from coilwatch.files import write_recording
from tests.baseline.hums import LINES, ODD, hum, recorded


def unit(seed, **change):
    """Healthy units differ in every line, and a hundredfold in level."""
    rng = np.random.default_rng(seed)
    gains = dict(zip(LINES, rng.lognormal(0, 0.7, len(LINES)), strict=True))
    return recorded(10 ** rng.uniform(-1, 1) * hum(seed, gains, seconds=1, **change))


HEALTHY = {f"T{seed}": unit(seed) for seed in range(6)}


@pytest.mark.parametrize(
    ("fault", "reasons"),
    [({"impacts": 1}, {"rattle", "impacts"}), ({"added": ODD}, {"odd_to_even"})],
)
def test_the_odd_unit_ranks_first_with_its_reason(fault, reasons):
    first, second, *_ = survey((HEALTHY | {"odd": unit(9, **fault)}).items())

    assert (first.name, first.score > 1 > second.score) == ("odd", True)
    assert first.reasons[0].indicator.rpartition("/")[2] in reasons


def test_a_unit_that_is_off_is_not_ranked():
    off = recorded(np.random.default_rng(0).normal(0, 0.01, 6_400))

    last = survey(({"off": off} | HEALTHY).items())[-1]

    assert (last.name, last.score, last.remark) == ("off", None, "vibration 1 shows no hum.")


def test_two_units_are_too_few():
    with pytest.raises(BadInputError, match="needs 3 or more running units"):
        survey(list(HEALTHY.items())[:2])


def test_the_command_ranks_the_files_that_it_can_read(coilwatch, tmp_path):
    for name, recording in (HEALTHY | {"odd": unit(9, impacts=1)}).items():
        write_recording(recording, tmp_path / name)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")

    done = coilwatch("survey", *sorted(tmp_path.iterdir()), "--json", status=2)

    ranked = list(map(json.loads, done.stdout.splitlines()))
    assert [line["rank"] for line in ranked] == [1, 2, 3, 4, 5, 6, 7]
    assert ranked[0]["file"].endswith("odd")
    assert "line's phase" in ranked[0]["reasons"][0]["words"]
    assert "broken.wav" in done.stderr


def test_among_like_units_a_loud_line_ranks_first():
    like = {f"T{seed}": recorded(hum(seed, seconds=1)) for seed in range(5)}

    first, *_ = survey((like | {"loud": recorded(hum(9, {8: 4}, seconds=1))}).items())

    assert (first.name, first.reasons[0].indicator) == ("loud", "vibration/1/8f")
