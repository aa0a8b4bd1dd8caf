import pytest

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Nameplate
from coilwatch_alerting.fleet_file import read_fleet
from coilwatch_alerting.rules.limits import IndicatorLimit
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


def test_ratings_relay_settings_sensitivity_and_limits(tmp_path):
    text = """asset;Rated current A;rated_voltage_v;relay_trip_c;installed;criticality;\
sensitivity;limits
T1;2 309,4;400;150;2009;High;LOW;"vibration/*/level > 2,5; load_pu<0.05"
"""
    t1 = read(tmp_path, text).policy_of("T1")

    ratings = {"rated_current_a": 2309.4, "rated_voltage_v": 400, "relay_trip_c": 150}
    assert t1.nameplate == Nameplate(**ratings, installed=2009, criticality="high")
    assert t1.sensitivity == 0.75
    assert t1.limits == (
        IndicatorLimit("vibration/*/level", True, 2.5),
        IndicatorLimit("load_pu", False, 0.05),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,insulation_class\nT1,F\nT2,Q\n", "row 3: insulation_class is 'Q'"),
        ("asset;rating_kva\nT1;1,600\n", "row 2: rating_kva is '1,600'.*thousands"),
        ("asset,relay_alarm_c,relay_trip_c\nT1,150,140\n", "relay_trip_c.*below relay_alarm_c"),
        ("asset,limits\nT1,flux/*/thd above 5\n", "row 2: limits.*indicator > number"),
        ("asset,criticality\nT1,vital\n", "row 2: criticality.*'low', 'medium' or 'high'"),
        ("asset,sensitivity\nT1,very\n", "row 2: sensitivity"),
        ("asset,cadence_s\nT1,nan\n", "row 2: cadence_s"),
        ("asset,site\nT1,a\nT1,b\n", "row 3: T1 is in row 2 too"),
        ("asset,site\n,a\n", "row 2: the asset is empty"),
        ("asset,sight\nT1,a\n", "row 1.*sight"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(BadInputError, match=message):
        read(tmp_path, text)
