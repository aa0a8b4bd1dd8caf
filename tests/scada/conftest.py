import pytest

from tests.scada.plant import Plant


@pytest.fixture
def plant(monkeypatch):
    plant = Plant(monkeypatch)
    yield plant
    plant.close()
