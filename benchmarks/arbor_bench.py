"""Time Arbor on a network of cable cells, on one thread. Prints one line of JSON."""

import argparse
import json
import time
from typing import Any

import arbor
import cable_cells
from arbor import units
from cable_cells import CELLS, Cell

SOMA_TAG, DENDRITE_TAG = 1, 3
SOMA_MIDDLE = "(location 0 0.5)"
# Cells that are stepped together. From 1 to 16 the speed is the same, and larger groups outgrow the cache.
GROUP_SIZE = 4


def describe(cell: Cell) -> Any:
    """Make the soma a cylinder with its sphere's area, in one compartment."""
    tree = arbor.segment_tree()
    radius = cable_cells.SOMA_DIAMETER_UM / 2
    soma = tree.append(arbor.mnpos, *(arbor.mpoint(x, 0, 0, radius) for x in (-radius, radius)), SOMA_TAG)
    segments: list[int] = []
    for branch in cell.branches:
        ends = [arbor.mpoint(0, y, 0, branch.diameter_um / 2) for y in (0, branch.length_um)]
        segments.append(tree.append(soma if branch.parent is None else segments[branch.parent], *ends, DENDRITE_TAG))
    decor = arbor.decor()
    decor.paint("(all)", arbor.density("squid"))
    decor.place(SOMA_MIDDLE, arbor.i_clamp(cell.drive_na * units.nA))
    decor.place(SOMA_MIDDLE, arbor.threshold_detector(0 * units.mV), "detector")
    decor.place(SOMA_MIDDLE, arbor.synapse("expsyn", tau=cable_cells.TAU_MS), "synapse")
    longest = cable_cells.SEGMENT_UM * (1 + 1e-9)
    policy = arbor.cv_policy(f"(join (single (tag {SOMA_TAG})) (max-extent {longest} (tag {DENDRITE_TAG})))")
    return arbor.cable_cell(tree, decor, discretization=policy)


class Ring(arbor.recipe):
    """Cells that each excite the next."""

    def __init__(self, cells: list[Cell], catalogue: str) -> None:
        """Keep the cells, and the path of their compiled membrane."""
        super().__init__()
        self.cells, self.catalogue = cells, catalogue

    def num_cells(self) -> int:
        """Count the cells."""
        return len(self.cells)

    def cell_kind(self, _: int) -> Any:
        """Say that all are cable cells."""
        return arbor.cell_kind.cable

    def cell_description(self, index: int) -> Any:
        """Build one."""
        return describe(self.cells[index])

    def connections_on(self, index: int) -> list[Any]:
        """Return the synapse from the cell before."""
        source = ((index - 1) % len(self.cells), "detector")
        return [arbor.connection(source, "synapse", cable_cells.WEIGHT_US, cable_cells.DELAY_MS * units.ms)]

    def global_properties(self, _: Any) -> Any:
        """Return NEURON's defaults, but for the resistivity and the membrane."""
        properties = arbor.neuron_cable_properties()
        properties.set_property(rL=cable_cells.RESISTIVITY_OHM_CM * units.Ohm * units.cm)
        properties.catalogue.extend(arbor.load_catalogue(self.catalogue), "")
        return properties


def main() -> None:
    """Build and run one workload."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", choices=CELLS)
    parser.add_argument("--duration", type=float, required=True, metavar="S", help="model time in seconds")
    parser.add_argument("--catalogue", required=True, metavar="PATH", help="mod/arbor, compiled")
    arguments = parser.parse_args()
    recipe, context = Ring(CELLS[arguments.cells](), arguments.catalogue), arbor.context(threads=1)
    hints = {arbor.cell_kind.cable: arbor.partition_hint(cpu_group_size=GROUP_SIZE)}
    simulation = arbor.simulation(recipe, context, arbor.partition_load_balance(recipe, context, hints))
    simulation.record(arbor.spike_recording.local)
    began = time.perf_counter()
    simulation.run(arguments.duration * units.s, cable_cells.DT_MS * units.ms)
    print(json.dumps({"simulate_s": time.perf_counter() - began, "spikes": len(simulation.spikes())}))


if __name__ == "__main__":
    main()
