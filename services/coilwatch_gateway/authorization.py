"""Which assets a sender may write. Its name is the common name in its certificate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from coilwatch.files.sheet import read_sheet
from coilwatch.signals.captures import MAX_NAME_LENGTH


@dataclass(frozen=True)
class Senders:
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By sender: the names of its assets, in which `*` stands for any text."""

    def refusal(self, sender: str, asset: str) -> str:
        """Return why this is not allowed, or nothing if it is."""
        asset = asset[: MAX_NAME_LENGTH + 1]
        if sender and (
            asset == sender or any(_fits(asset, p) for p in self.listed.get(sender, ()))
        ):
            return ""
        return (
            f"the sender {sender!r} may not write asset {asset!r}; "
            "give it that asset in the gateway's --senders file"
        )


def read_senders(path: Path) -> Senders:
    listed: dict[str, list[str]] = {}
    for _, cells in read_sheet(path, ("sender", "asset"), ("note",), others=False):
        listed.setdefault(cells["sender"], []).append(cells["asset"])
    return Senders(listed)


def _fits(asset: str, pattern: str) -> bool:
    # Brackets and question marks are ordinary in names.
    return fnmatchcase(asset, pattern.replace("[", "[[]").replace("?", "[?]"))
