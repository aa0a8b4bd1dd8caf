import subprocess
import sys
from pathlib import Path

from tools import schemas

ROOT = Path(__file__).parent.parent


def test_the_published_schemas_are_those_of_the_code():
    published = {path.name: path.read_text("utf-8") for path in schemas.FOLDER.iterdir()}

    assert published == schemas.schemas(), "run `make generate`"


def test_the_generated_code_is_that_of_the_proto(tmp_path):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Icoilwatch/generated=proto"]
    subprocess.run([*protoc, *outputs, "proto/coilwatch.proto"], cwd=ROOT, check=True)

    fresh = list((tmp_path / "coilwatch" / "generated").iterdir())
    assert len(fresh) == 3
    for path in fresh:
        assert path.read_text() == (ROOT / "shared" / path.relative_to(tmp_path)).read_text()
