"""The failures that a user can mend, kept apart from faults in the program."""


class BadInputError(Exception):
    """A file, record or setting that cannot be used.

    The message names the thing, the cause and the way out. A command prints it and exits with
    status 2; a service sets the record aside and goes on.
    """


class UnavailableError(Exception):
    """A broker, service or port that cannot be had now. The same input may work later."""
