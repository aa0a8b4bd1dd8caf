"""Keeps a user's text as text, in a file name and in a URL."""

import re
from urllib.parse import urlencode

from coilwatch.signals.captures import stable_id


def file_stem(name: str) -> str:
    """Return a name that any file system takes. Its id keeps `a/b`, `a_b` and `A_b` apart."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "asset"
    return f"{readable}-{stable_id(name)[:8]}"


def link(path: str, **query: object) -> str:
    """Names go in the query: in a path, a browser would resolve an asset that is called `..`."""
    return f"{path}?{urlencode({key: value for key, value in query.items() if value})}"
