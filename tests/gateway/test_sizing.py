from benchmarks.sizing import table
from tests.gateway.rig import ROOT


def test_the_documented_sizes_are_those_of_real_records():
    assert table() in (ROOT / "docs" / "gateway.md").read_text()
