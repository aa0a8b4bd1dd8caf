import pytest

from coilwatch.files.formats.detection import read_contents


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="bay3.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read():
    """Return a file's only stream, and all its samples."""

    def read_whole(path, rate_hz=None):
        (stream,) = read_contents(path, rate_hz).streams
        return stream, stream.read(0, stream.length)

    return read_whole
