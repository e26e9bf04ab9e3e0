"""The cells of the cable workloads, and their drive, in terms that every simulator can follow."""

import random
from dataclasses import dataclass

DT_MS = 0.025
V_INIT_MV = -65.0
RESISTIVITY_OHM_CM = 100.0
SOMA_DIAMETER_UM = 20.0
SEGMENT_UM = 10.0
# In a network each cell excites the next, at the soma.
WEIGHT_US = 0.03
DELAY_MS = 5.0
TAU_MS = 2.0


@dataclass(frozen=True)
class Cylinder:
    """A branch, which starts at the far end of an earlier one, or at the soma if `parent` is None."""

    parent: int | None
    diameter_um: float
    segments: int

    @property
    def length_um(self) -> float:
        """Return the length of all its segments."""
        return self.segments * SEGMENT_UM


@dataclass(frozen=True)
class Cell:
    """A spherical soma with dendrites, and the constant current into it."""

    branches: list[Cylinder]
    drive_na: float


def ring() -> list[Cell]:
    """Return the 256 cells of examples/cells/ring.nnm."""
    branches: list[Cylinder] = []

    def grow(parent: int | None, diameters: list[float]) -> None:
        branches.append(Cylinder(parent, diameters[0], 7))
        own = len(branches) - 1
        for _ in range(2 if diameters[1:] else 0):
            grow(own, diameters[1:])

    for _ in range(4):
        grow(None, [2, 1.25, 0.8])
    return [Cell(branches, 0.8 * (97 * index % 256) / 255) for index in range(256)]


def random_cell(seed: int, segments: int, drive_na: float) -> Cell:
    """Grow four dendrites by forking tips at random, until the cell has about this many segments."""
    draw = random.Random(seed)
    branches = [Cylinder(None, 2, draw.randint(2, 12)) for _ in range(4)]
    tips = list(range(4))
    while sum(branch.segments for branch in branches) < segments:
        parent = tips.pop(draw.randrange(len(tips)))
        for _ in range(2):
            tips.append(len(branches))
            branches.append(Cylinder(parent, max(0.5, 0.7 * branches[parent].diameter_um), draw.randint(2, 12)))
    return Cell(branches, drive_na)


CELLS = {
    "cable_net": ring,
    "cable_shapes": lambda: [random_cell(seed, 200 + 8 * seed, 0.02 * seed) for seed in range(50)],
    "cable_large": lambda: [random_cell(1, 20_000, 1)],
    "cable_start": lambda: [random_cell(1, 1_600, 1)],
}


def swc_text(cell: Cell) -> str:
    """Give each branch a first point of its own, so that it is a cylinder. Only its length matters, not its course."""
    rows = [f"1 1 0 0 0 {SOMA_DIAMETER_UM / 2} -1"]
    ends: list[float] = []
    for index, branch in enumerate(cell.branches):
        start, parent = (
            (SOMA_DIAMETER_UM / 2, 1) if branch.parent is None else (ends[branch.parent], 2 * branch.parent + 3)
        )
        ends.append(start + branch.length_um)
        rows.append(f"{2 * index + 2} 3 {start} 0 0 {branch.diameter_um / 2} {parent}")
        rows.append(f"{2 * index + 3} 3 {ends[-1]} 0 0 {branch.diameter_um / 2} {2 * index + 2}")
    return "\n".join(rows) + "\n"
