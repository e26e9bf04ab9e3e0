"""The table of comparisons that the benchmark prints."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

RELATIONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}
HEADER = ["workload", "measure", "NNM", "against", "result", "target", ""]


@dataclass(frozen=True)
class Target:
    """A bound on a result."""

    comparison: Literal[">=", "<=", "<"]
    bound: float


@dataclass(frozen=True)
class Row:
    """One comparison: the two sides in words, and the number that is judged."""

    workload: str
    measure: str
    ours: str
    theirs: str
    result: float
    unit: str = "x"
    target: Target | None = None

    def missed(self) -> bool:
        """Say whether there is a target that the result fails."""
        return self.target is not None and not RELATIONS[self.target.comparison](self.result, self.target.bound)

    def cells(self) -> list[str]:
        """Return the text under each heading."""
        measured = [self.workload, self.measure, self.ours, self.theirs, f"{self.result:.3g}{self.unit}"]
        if self.target is None:
            return [*measured, "", ""]
        wanted = f"{self.target.comparison} {self.target.bound:.3g}{self.unit}"
        return [*measured, wanted, "MISSED" if self.missed() else "met"]


def format_table(rows: Sequence[Row]) -> str:
    """Lay the rows out in Markdown, with aligned columns."""
    lines = [HEADER, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
