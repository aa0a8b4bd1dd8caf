from tests.scada.conftest import plant

__all__ = ["plant"]
