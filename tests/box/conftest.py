import time

import pytest

from coilwatch.signals.readings import Reading
from tests.deployment import eventually
from tools.local_box import LocalBox


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    """`coilwatch run` with its defaults. Each test sends as assets of its own."""
    with LocalBox(tmp_path_factory.mktemp("box")) as running:
        yield running
    assert running.process.returncode == 0
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def overheat():
    """Return a function that raises `winding_hot` on a box, and returns the alert."""

    def send(box, asset):
        readings = (Reading(asset, time.time_ns(), 0.8, None, {"A": 139 + n}) for n in range(3))
        assert box.push(readings) == []
        return eventually(lambda: box.alerts(asset=asset, condition="winding_hot"))[0]

    return send
