import pytest

from coilwatch.errors import BadInputError
from coilwatch_alerting.fleet_file import read_fleet
from coilwatch_alerting.rules.policy import Policy

CLEAN = """asset,name,site,rating_kva,insulation_class,commissioning_days,votes_to_raise
T1,Pumps,North,1600,H,0.5,4
T2,,,,,,
"""
AS_SAVED = """\ufeffOur transformers\r
\r
Asset; Name ;SITE;Rating kVA;Insulation class;Commissioning days;Votes to raise;\r
T1;Pumps;North;1 600;class h;0,5;4;\r
;;;;;;;\r
T2;;;;;;;\r
"""


def read(tmp_path, text):
    path = tmp_path / "fleet.csv"
    path.write_text(text, newline="")
    return read_fleet(path, Policy())


@pytest.mark.parametrize("text", [CLEAN, AS_SAVED], ids=["clean", "as saved"])
def test_the_file_names_and_overrides_only_what_it_fills_in(tmp_path, text):
    fleet = read(tmp_path, text)

    t1 = fleet.policy_of("T1")
    assert (t1.nameplate.name, t1.nameplate.site) == ("Pumps", "North")
    assert (t1.nameplate.rating_kva, t1.nameplate.insulation_class) == (1600, "H")
    assert (t1.commissioning.duration_s, t1.rule.needed, t1.rule.last) == (43_200, 4, 7)
    assert fleet.policy_of("T2") == fleet.policy_of("never listed") == Policy()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,insulation_class\nT1,F\nT2,Q\n", "row 3: insulation_class is 'Q'"),
        ("asset;rating_kva\nT1;1,600\n", "row 2: rating_kva is '1,600'.*thousands"),
        ("asset,cadence_s\nT1,nan\n", "row 2: cadence_s"),
        ("asset,site\nT1,a\nT1,b\n", "row 3: T1 is in row 2 too"),
        ("asset,site\n,a\n", "row 2: the asset is empty"),
        ("asset,sight\nT1,a\n", "row 1.*sight"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(BadInputError, match=message):
        read(tmp_path, text)
