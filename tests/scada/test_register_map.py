import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coilwatch.errors import BadInputError
from coilwatch.schema.conditions import CONDITIONS, meaning_of
from coilwatch_console.scada.points import CONDITION_BITS
from coilwatch_console.scada.register_map import STORED_AS, RegisterMap, read_map, stored_map
from tests.console.room import AWKWARD_NAMES

FLEETS = st.dictionaries(
    st.sampled_from("ABCDEFG"), st.sets(st.sampled_from("abcdefghijklmnopqrst"))
)


def rows_of(mapped):
    return list(csv.DictReader(io.StringIO(mapped.to_csv())))


@given(st.lists(FLEETS, max_size=6))
def test_no_address_moves_or_is_shared_as_assets_and_probes_come_and_go(fleets):
    mapped, earlier = RegisterMap(), []
    for fleet in fleets:
        mapped = RegisterMap.from_bytes(mapped.extended(fleet).to_bytes())
        rows = rows_of(mapped)
        assert all(row in rows for row in earlier)
        assert fleet.keys() <= mapped.blocks.keys()
        used = [int(r[column]) for r in rows for column in ("address", "quality_address")]
        used += [int(r["address"]) + 1 for r in rows if r["type"].endswith("32")]
        assert len(set(used)) == len(used)
        assert all(address % 200 < 125 for address in used)
        earlier = rows


def test_the_layout_is_the_one_that_control_rooms_are_configured_with():
    rows = rows_of(RegisterMap().extended({"T1": ["A"]}))

    assert " ".join(f"{r['point']}:{r['address']}:{r['quality_address']}" for r in rows) == (
        "Watching:0:80 SystemAlarms:1:81 TestAlarm:2:82 Assets:10:83 Clock:12:84 Health:200:280 "
        "Alarm:201:281 Severity:202:282 Unacknowledged:203:283 WatchList:204:284 "
        "MonitoringAlarms:205:285 TestAlarm:206:286 Conditions:210:287 DataTime:212:288 "
        "Score:220:289 Load:222:290 Voltage:224:291 Ambient:226:292 HottestWinding:228:293 "
        "HotSpot:230:294 AgeingRate:232:295 LifeUsed:234:296 SpareLoad:236:297 "
        "Temperatures/A:240:304"
    )
    assert set(CONDITION_BITS) == {one for one in CONDITIONS if meaning_of(one).is_alarm}


def test_an_exported_map_reads_back_the_same(coilwatch, tmp_path):
    fleet = {name: ["=A", "b/c"] for name in (*AWKWARD_NAMES, *(f"T{n}" for n in range(300)))}
    mapped = RegisterMap().extended(fleet)
    assert "no register map" in coilwatch("modbus-map", "--history", tmp_path, status=2).stderr
    mapped.store(tmp_path)

    exported = coilwatch("modbus-map", "--history", tmp_path).stdout
    (tmp_path / "map.csv").write_text(exported)

    assert read_map(tmp_path / "map.csv") == mapped
    assert "\n'=1+1,Health,1," in exported
    assert rows_of(mapped)[-1]["unit_id"] == "2"


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("T1;200\nT2;200", "row 3: these registers are already those of 'T1'"),
        ("T1;0", "already those of 'coilwatch'"),
        ("T1;200\nT1;400", "already has another block"),
        ("T1;201", "multiple of 200"),
        ("T1;60000", "0 to 59999"),
        ("T1;200;Heat", "no point is called 'Heat'"),
        ("T1;240;Temperatures/A\nT1;240;Temperatures/B", "offset of its own"),
    ],
)
def test_a_map_that_would_mix_assets_up_is_refused(tmp_path, rows, complaint):
    (tmp_path / "map.csv").write_text(f"Asset;Address;Point\n{rows}\n")

    with pytest.raises(BadInputError, match=complaint):
        read_map(tmp_path / "map.csv")


def test_a_damaged_stored_map_is_not_replaced_by_a_new_one(tmp_path):
    (tmp_path / STORED_AS).write_text("{")

    with pytest.raises(BadInputError, match="would move"):
        stored_map(tmp_path)
