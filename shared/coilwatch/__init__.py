"""Condition monitoring for dry-type transformers.

The names below are the public API, described in docs/python.md. They load on first use, so that
`import coilwatch` does not wait for numpy, scipy and onnxruntime.
"""

from typing import TYPE_CHECKING, Any

from coilwatch.errors import BadInputError

if TYPE_CHECKING:
    from coilwatch.api import diagnose, indicators, learn, read

__all__ = ["BadInputError", "diagnose", "indicators", "learn", "read"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'coilwatch' has no attribute {name!r}")
    import coilwatch.api

    return getattr(coilwatch.api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
