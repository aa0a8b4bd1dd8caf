import pytest

from benchmarks.thermal.plant import Plant
from coilwatch.schema.documents import utc


@pytest.fixture(scope="session")
def readings():
    """Three weeks of a plant whose third winding loses cooling on 2024-01-18."""
    return list(Plant(cooling=lambda day: (1, 1, 0.6 if day > 17 else 1)).readings(21))


@pytest.fixture(scope="session")
def write_log():
    def write(path, readings):
        lines = ["time_utc,Winding A,Winding B,Winding C,Ambient,IA,IB,IC"]
        for one in readings:
            values = *one.temperatures_c.values(), one.ambient_c, *one.currents_a.values()
            lines.append(",".join([f"{utc(one.time_ns):%Y-%m-%d %H:%M}", *map(str, values)]))
        path.write_text("\n".join(lines))
        return path

    return write
