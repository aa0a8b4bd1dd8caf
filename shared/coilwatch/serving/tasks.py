"""A task group whose failures still reach the user as one line."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from coilwatch.errors import BadInputError, UnavailableError


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """Raise an error that the user can mend, such as a port in use, as itself and in no group."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except* (BadInputError, UnavailableError) as errors:
        raise errors.exceptions[0] from None
