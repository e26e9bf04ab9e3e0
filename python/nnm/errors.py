"""The library's failures, as exceptions."""

from collections.abc import Sequence
from typing import NamedTuple


class Diagnostic(NamedTuple):
    """One error. `kind` is a stable name, such as "unit-mismatch". `file` is empty if no place is at fault."""

    kind: str
    message: str
    help: str
    file: str
    line: int
    column: int


class Error(Exception):
    """Its text is what `nnmc` would show."""

    def __init__(self, text: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics)


class ModelError(Error):
    """A fault in the model or its data."""

    def _render_traceback_(self) -> list[str]:
        """Make IPython show the place in the model, and not that in Python."""
        return str(self).splitlines()


class UsageError(Error, ValueError):
    """A wrong name, unit, size or setting in a call, which has changed nothing."""


class RunError(Error):
    """A failure while running, or in the system."""


class Cancelled(Error):
    """`Simulation.cancel` has ended a call."""


def make_error(status: int, text: str, diagnostics: list[tuple[str, str, str, str, int, int]]) -> Error:
    """Return the exception for one of the C interface's statuses."""
    kind = {1: ModelError, 2: UsageError, 3: RunError, 4: Cancelled}[status]
    return kind(text.rstrip("\n"), [Diagnostic(*each) for each in diagnostics])
