import pytest

from tools.certificates import Authority
from tools.local_kafka import free_port
from tools.secured_kafka import SecuredKafka


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="package")
def stranger(tmp_path_factory):
    """An authority that nothing here trusts."""
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture(scope="module")
def secured(authority, tmp_path_factory):
    broker = SecuredKafka(tmp_path_factory.mktemp("secured"), free_port(), authority)
    broker.start()
    yield broker
    broker.stop()
