"""Sends commands, and waits for what alerting makes of them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

from coilwatch.schema.alarms import Action, Command, Receipt, is_system_asset
from coilwatch_console.store.read_model import ReadModel

Send = Callable[[Command], Awaitable[None]]

_SENT_TOGETHER = 200
_LOOK_EVERY_S = 0.05


class UnknownAssetError(LookupError):
    def __init__(self, asset: str) -> None:
        super().__init__(f"No asset is called {asset[:128]!r}.")


async def submit(view: ReadModel, send: Send, command: Command, wait_s: float) -> Receipt | None:
    """Return None if it was sent, but alerting has not answered within `wait_s`.

    Raises UnknownAssetError, or UnavailableError if it may not have been sent.
    """
    return (await submit_all(view, send, [command], wait_s))[0]


async def submit_all(
    view: ReadModel, send: Send, commands: Sequence[Command], wait_s: float
) -> list[Receipt | None]:
    for command in commands:
        if command.asset not in view.conditions and not is_system_asset(command.asset):
            raise UnknownAssetError(command.asset)
    for first in range(0, len(commands), _SENT_TOGETHER):
        await asyncio.gather(*map(send, commands[first : first + _SENT_TOGETHER]))
    deadline_s = time.monotonic() + wait_s
    receipts: list[Receipt | None] = [None] * len(commands)
    while True:
        receipts = [had or _receipt(view, one) for had, one in zip(receipts, commands, strict=True)]
        if all(receipts) or time.monotonic() > deadline_s:
            return receipts
        await asyncio.sleep(_LOOK_EVERY_S)


def _receipt(view: ReadModel, command: Command) -> Receipt | None:
    """A removed asset has no condition record to carry one."""
    if command.action is Action.REMOVE_ASSET and command.asset not in view.conditions:
        return Receipt(command=command, time=datetime.now(UTC))
    return view.receipt(command)
