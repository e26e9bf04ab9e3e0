"""Time NEURON or CoreNEURON on a cable workload, with backward Euler on one thread. Prints one line of JSON."""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

import cable_cells
from cable_cells import CELLS, DT_MS, SEGMENT_UM, Cell
from neuron import coreneuron, h, load_mechanisms


class Sections:
    """A cell's sections, under the names that NEURON's SWC importer gives them."""

    all: list[Any]
    soma: list[Any]


def build_sections(cell: Cell) -> Sections:
    """Make the soma a cylinder with its sphere's area, and join the dendrites to its middle."""
    soma = h.Section()
    soma.L = soma.diam = cable_cells.SOMA_DIAMETER_UM
    sections = Sections()
    sections.soma, sections.all = [soma], [soma]
    for branch in cell.branches:
        section = h.Section()
        section.L, section.diam, section.nseg = branch.length_um, branch.diameter_um, branch.segments
        section.connect(soma(0.5) if branch.parent is None else sections.all[1 + branch.parent](1))
        sections.all.append(section)
    return sections


def import_sections(swc: Path) -> Sections:
    """Read a reconstructed cell."""
    h.load_file("stdlib.hoc")
    h.load_file("import3d.hoc")
    reader = h.Import3d_SWC_read()
    reader.quiet = 1
    reader.input(str(swc))
    sections = Sections()
    h.Import3d_GUI(reader, False).instantiate(sections)
    for section in sections.all:
        section.nseg = 1 if section == sections.soma[0] else math.ceil(section.L / SEGMENT_UM)
    return sections


def wire(context: Any, cells: list[tuple[Sections, float]], mechanisms: list[str]) -> list[Any]:
    """Give the cells their membrane and drive, and join them in a ring if there are several. Return what must live."""
    parts = []
    for index, (sections, drive_na) in enumerate(cells):
        for section in sections.all:
            section.Ra = cable_cells.RESISTIVITY_OHM_CM
            for mechanism in mechanisms:
                section.insert(mechanism)
        soma = sections.soma[0]
        clamp = h.IClamp(soma(0.5))
        clamp.dur, clamp.amp = 1e9, drive_na
        detector = h.NetCon(soma(0.5)._ref_v, None, sec=soma)
        detector.threshold = 0
        context.set_gid2node(index, context.id())
        context.cell(index, detector)
        parts += [clamp, detector]
    for index, (sections, _) in enumerate(cells if len(cells) > 1 else []):
        synapse = h.ExpSyn(sections.soma[0](0.5))
        synapse.tau = cable_cells.TAU_MS
        link = context.gid_connect((index - 1) % len(cells), synapse)
        link.weight[0], link.delay = cable_cells.WEIGHT_US, cable_cells.DELAY_MS
        parts += [synapse, link]
    return parts


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", help=f"one of {', '.join(CELLS)}, or an SWC file, whose soma then gets 1 nA")
    parser.add_argument("--duration", type=float, required=True, metavar="S", help="model time in seconds")
    parser.add_argument("--mechanisms", nargs="+", default=["hh"], help="what to insert everywhere")
    parser.add_argument("--compiled", metavar="FOLDER", help="where nrnivmodl has compiled them")
    parser.add_argument("--no-tables", action="store_true", help="compute the rates of hh exactly")
    parser.add_argument("--coreneuron", action="store_true", help="CORENEURONLIB then names its mechanisms")
    return parser.parse_args()


def main() -> None:
    """Build and run one workload."""
    arguments = parse_arguments()
    if arguments.compiled:
        load_mechanisms(arguments.compiled)
    if arguments.cells in CELLS:
        cells = [(build_sections(cell), cell.drive_na) for cell in CELLS[arguments.cells]()]
    else:
        cells = [(import_sections(Path(arguments.cells)), 1.0)]
    context = h.ParallelContext()
    _parts = wire(context, cells, arguments.mechanisms)
    times, indices = h.Vector(), h.Vector()
    context.spike_record(-1, times, indices)
    h.dt, h.celsius, h.usetable_hh = DT_MS, 6.3, not arguments.no_tables
    context.set_maxstep(10)
    coreneuron.enable, coreneuron.verbose = arguments.coreneuron, 0
    h.finitialize(cable_cells.V_INIT_MV)
    began = time.perf_counter()
    context.psolve(round(arguments.duration * 1e3 / DT_MS) * DT_MS)
    print(json.dumps({"simulate_s": time.perf_counter() - began, "spikes": len(times)}))


if __name__ == "__main__":
    main()
