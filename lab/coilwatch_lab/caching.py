"""Results that are kept on disk, under a key that changes with the code that made them."""

import json
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@cache
def code_key(*packages: str) -> str:
    """Return a digest of the source of these packages."""
    digest = sha256()
    for package in packages:
        spec = find_spec(package)
        if spec is None or not spec.submodule_search_locations:
            raise ValueError(f"{package} is no package")
        folder = Path(spec.submodule_search_locations[0])
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def training_code_key() -> str:
    return code_key("coilwatch", "coilwatch_lab")


def cached_json(folder: Path, key: object, compute: Callable[[], object]) -> Any:
    """Return what `compute` gives, through JSON. It runs once for each `repr(key)`."""
    path = folder / f"{sha256(repr(key).encode()).hexdigest()[:16]}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(compute()))
        unfinished.replace(path)
    return json.loads(path.read_text())
