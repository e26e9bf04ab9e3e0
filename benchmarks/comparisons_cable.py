"""What is measured on compartmental cells, and the targets. The peers always compute in f64."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from cable_cells import CELLS, DELAY_MS, DT_MS, WEIGHT_US, swc_text
from cable_peers import compile_arbor, compile_coreneuron, run_coreneuron, run_peer, start_neuron
from comparisons import Runs, Settings, fastest, interleave, inverted, loop_row, thread_rows
from simulators import BENCHMARKS, ROOT, Measurement, Workload, run_ceiling
from table import Band, Row, Target

RING_CELLS = 256
EIGHT_CHANNELS_AND_POOL = [
    "HhSodium",
    "HhPotassium",
    "ATypePotassium",
    "MTypePotassium",
    "HCurrent",
    "LTypeCalcium",
    "TTypeCalcium",
    "CalciumActivatedPotassium",
    "CalciumPool",
]
TABLES, EXACT = "NEURON with rate tables", "NEURON without them"


@contextmanager
def written_workload(name: str, model_s: float, neuron: str, cells: list[tuple[str, float]]) -> Iterator[Workload]:
    """Write a model with one cell for each SWC text and drive in nA. Several cells make a ring."""
    with tempfile.TemporaryDirectory(prefix="nnm_cable_") as scratch:
        folder = Path(scratch)
        shutil.copy(BENCHMARKS / "networks" / "cable_cells.nnm", folder)
        lines = ['import "cable_cells.nnm"', f"dt {DT_MS} ms", "param duration = 1 s"]
        for index, (swc, drive_na) in enumerate(cells):
            (folder / f"{index}.swc").write_text(swc)
            lines.append(f'population cell[{index}]: {neuron}[1] {{ file = "{index}.swc"; drive = {drive_na} nA }}')
            lines.append(f"record cell[{index}].spikes")
            if len(cells) > 1:
                ends = f"cell[{(index - 1) % len(cells)}] -> cell[{index}].ampa.g"
                lines.append(f"connect {ends} {{ w = {WEIGHT_US} uS; delay = {DELAY_MS} ms }}")
        counts = " + ".join(f"sum(cell[{index}].spike_count)" for index in range(len(cells)))
        (folder / "model.nnm").write_text("\n".join([*lines, "run duration", f"report spikes = {counts}", ""]))
        yield Workload(name, folder / "model.nnm", model_s, model_s)


def generated(name: str) -> list[tuple[str, float]]:
    """Return the SWC text and the drive of each cell of a workload."""
    return [(swc_text(cell), cell.drive_na) for cell in CELLS[name]()]


def neuron_both_ways(cells: object, model_s: float) -> dict[str, Callable[[], Measurement]]:
    """Return stock NEURON as two contenders."""
    run = partial(run_peer, "neuron", cells, model_s)
    return {TABLES: run, EXACT: partial(run, "--no-tables")}


def speed_up_row(workload: Workload, runs: Runs, rival: str, least: float | None = None) -> Row:
    """Compare the simulation loop with a rival's."""
    target = None if least is None else Target(">=", least)
    return loop_row(workload, f"loop of {workload.length:g} s, speed-up over {rival}", runs, rival, target)


def spikes_row(workload: Workload, runs: Runs, accepted: Band) -> Row:
    """Judge the spike count that is farthest from the middle of the range, whichever simulator gave it."""
    counts = [run.results["spikes"] for name in runs for run in runs[name]]
    worst = max(counts, key=lambda count: abs(2 * count - accepted.low - accepted.high))
    ours = f"{runs['nnm'][0].results['spikes']:.0f}"
    return Row(workload.name, "spikes, worst of all runs", ours, "", worst, "", accepted)


def ring_ceiling(program: Path, workload: Workload) -> Measurement:
    """Run the ceiling, and count its spikes as the others do."""
    run = run_ceiling(program, workload)
    return replace(run, results={"spikes": round(run.results["rate"] * RING_CELLS * workload.length)})


def compare_net(settings: Settings) -> list[Row]:
    """Run the ring of branched cells beside every peer."""
    workload = Workload("cable_net", ROOT / "examples" / "cells" / "ring.nnm", 0.1, 0.1)
    contenders = {"nnm": settings.nnm(workload), "two threads": settings.nnm(workload, threads=2)}
    if settings.ceiling is not None:
        contenders["ceiling"] = partial(ring_ceiling, settings.ceiling, workload)
    contenders |= neuron_both_ways(workload.name, workload.length)
    with tempfile.TemporaryDirectory(prefix="nnm_mod_") as scratch:
        catalogue = compile_arbor(Path(scratch))
        contenders["Arbor"] = partial(run_peer, "arbor", workload.name, workload.length, "--catalogue", catalogue)
        compile_coreneuron(Path(scratch))
        contenders["CoreNEURON"] = partial(run_coreneuron, Path(scratch), workload.name, workload.length)
        runs = interleave(contenders, settings)
    rows = [
        spikes_row(workload, runs, Band(1635, 1680)),
        speed_up_row(workload, runs, TABLES, 8),
        speed_up_row(workload, runs, EXACT),
        speed_up_row(workload, runs, "Arbor", 2),
        speed_up_row(workload, runs, "CoreNEURON", 2),
    ]
    if "ceiling" in runs:
        rows.append(inverted(loop_row(workload, "loop, time over the ceiling's", runs, "ceiling", Target("<=", 1.5))))
    return rows + thread_rows(workload, runs, Target(">=", 1.8))


def compare_single(settings: Settings) -> list[Row]:
    """Run one reconstructed cell beside NEURON."""
    folder = os.environ.get("NNM_TEST_DATA")
    swc = Path(folder or "") / "morphologies" / "c91662.swc"
    if not folder or not swc.is_file():
        print("cable_single needs morphologies/c91662.swc in NNM_TEST_DATA, and is left out.", file=sys.stderr)
        return []
    with written_workload("cable_single", 1, "SquidCell", [(swc.read_text(), 1)]) as workload:
        runs = interleave({"nnm": settings.nnm(workload), **neuron_both_ways(swc, workload.length)}, settings)
    return [
        spikes_row(workload, runs, Band(72, 75)),
        speed_up_row(workload, runs, TABLES, 4),
        speed_up_row(workload, runs, EXACT),
    ]


def compare_generated(name: str, settings: Settings) -> list[Row]:
    """Run cells of random shapes beside NEURON. Its tables move the spike count, so NNM must match it without them."""
    cells = generated(name)
    with written_workload(name, 0.05 if settings.quick else 0.2, "SquidCell", cells) as workload:
        contenders = {"nnm": settings.nnm(workload), **neuron_both_ways(name, workload.length)}
        if len(cells) > 1:
            contenders["two threads"] = settings.nnm(workload, threads=2)
        runs = interleave(contenders, settings)
    ours, theirs = fastest(runs["nnm"]), fastest(runs[TABLES])
    exact_spikes = runs[EXACT][0].results["spikes"]
    outside_s = [run.process_s - run.simulate_s for run in (ours, theirs)]
    outside = [f"{seconds:.3f} s" for seconds in outside_s]
    return [
        spikes_row(workload, {"nnm": runs["nnm"]}, Band(0.98 * exact_spikes, 1.02 * exact_spikes)),
        speed_up_row(workload, runs, TABLES),
        speed_up_row(workload, runs, EXACT),
        Row(name, "all but the loop, speed-up over NEURON", outside[0], outside[1], outside_s[1] / outside_s[0]),
        *(thread_rows(workload, runs, None) if "two threads" in runs else []),
    ]


def compare_start(settings: Settings) -> list[Row]:
    """Time whole processes that make one step, with NEURON's mechanisms still to be compiled."""
    name = "cable_start"
    with written_workload(name, DT_MS / 1e3, "EightChannelCell", generated(name)) as workload:
        neuron = partial(start_neuron, name, EIGHT_CHANNELS_AND_POOL)
        runs = interleave({"nnm": settings.nnm(workload), "neuron": neuron}, settings)
    ours, theirs = (min(run.process_s for run in runs[side]) for side in ("nnm", "neuron"))
    measure = "text to first step, speed-up over nrnivmodl and loading"
    return [Row(name, measure, f"{ours:.3f} s", f"{theirs:.3f} s", theirs / ours, "x", Target(">=", 10))]


CABLE_COMPARISONS: dict[str, Callable[[Settings], list[Row]]] = {
    "cable_net": compare_net,
    "cable_single": compare_single,
    **{name: partial(compare_generated, name) for name in ("cable_shapes", "cable_large")},
    "cable_start": compare_start,
}
