import pytest

from coilwatch.files import ReadOptions
from coilwatch.files.input_file import InputFile
from coilwatch.files.opening import log_warnings, read_parts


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

    def read_whole(path, rate=None, **flags):
        file = InputFile.at(path)
        ((_, contents, _),) = read_parts(file, ReadOptions.from_flags(rate=rate, **flags))
        (stream,) = contents.streams
        log_warnings(file)
        return stream, stream.read(0, stream.length)

    return read_whole
