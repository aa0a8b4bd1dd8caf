"""Where the console listens, whom it lets in, and where it keeps its history."""

from dataclasses import dataclass, field
from pathlib import Path
from ssl import SSLContext

from coilwatch.errors import BadInputError
from coilwatch.serving.address import Address
from coilwatch_console.api.tokens import Tokens
from coilwatch_console.outputs import OutputSettings
from coilwatch_console.web.users import Users


@dataclass(frozen=True)
class ConsoleSettings:
    address: Address
    users: Users | None = None
    tls: SSLContext | None = None
    folder: Path | None = None
    """With none, the history ends with the process."""
    session_s: float = 8 * 3600
    tokens: Tokens | None = None
    outputs: OutputSettings = field(default_factory=OutputSettings)
    """They run only with a folder."""

    def __post_init__(self) -> None:
        if self.users is None and not self.address.is_loopback:
            raise BadInputError(
                f"the console would listen on {self.address}, where anyone could silence an alarm. "
                "Add a user with `coilwatch user NAME --users FILE`, and pass --users FILE."
            )
