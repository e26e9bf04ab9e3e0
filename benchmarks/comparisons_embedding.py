"""What a host pays for going through the C or the C++ interface, and what a built program takes."""

import os
import tempfile
from functools import partial
from pathlib import Path

from comparisons import TIMING_NOISE, Runs, Settings, interleave, inverted, loop_row, standard_workload
from simulators import BENCHMARKS, ROOT, Measurement, Workload, output_of, timed_json
from table import Row, Target

SOURCES = BENCHMARKS / "embedding"
LOOP_STEPS = 500_000


def build_hosts(nnmc: Path, folder: Path) -> dict[str, Path]:
    """Compile the host in each language, against the library that belongs to nnmc."""
    libraries = nnmc.parent.parent / "lib"
    c, cpp = [os.environ.get("CC", "cc"), "-O2"], [os.environ.get("CXX", "g++"), "-O2", "-std=c++20"]
    output_of([*c, "-c", SOURCES / "measure.c", "-o", folder / "measure.o"])
    hosts = {"C": folder / "c", "C++": folder / "cpp"}
    for compiler, program in zip([c, cpp], hosts.values(), strict=True):
        link = [folder / "measure.o", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lnnm"]
        output_of([*compiler, f"-I{ROOT / 'include'}", SOURCES / f"host.{program.name}", *link, "-o", program])
    return hosts


def run_host(*command: object) -> Measurement:
    """Run a host, with a folder of its own for any recordings."""
    with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
        result, process_s = timed_json([*command, scratch])
    return Measurement(result.pop("simulate_s"), result, process_s=process_s)


def run_built(program: Path, workload: Workload) -> Measurement:
    """Run a program that nnmc built."""
    options = ["--json", "--threads", 1, "--set", f"duration={workload.length:g}s", "--overwrite"]
    result, process_s = timed_json([program, *options, "--out", program.with_suffix(".out")])
    return Measurement(result["simulate_s"], result["results"], process_s=process_s)


def long_run_rows(settings: Settings, hosts: dict[str, Path], folder: Path) -> list[Row]:
    """Judge a long run in each way against the same in nnmc."""
    workload = settings.sized(standard_workload("cuba"))
    program = folder / workload.name
    output_of([settings.nnmc, "build", workload.model, "--precision", settings.precision, "-o", program])
    arguments = ["run", workload.model, settings.precision, f"duration={workload.length:g}s"]
    contenders = {"nnmc": settings.nnm(workload)}
    contenders["a built program"] = partial(run_built, program, workload)
    contenders |= {language: partial(run_host, host, *arguments) for language, host in hosts.items()}
    runs = interleave(contenders, settings, rounds=2)
    rows = []
    for way in runs.keys() - {"nnmc"}:
        pair: Runs = {"nnm": runs[way], "nnmc": runs["nnmc"]}
        measure = f"loop from {way}, time over nnmc's"
        rows.append(inverted(loop_row(workload, measure, pair, "nnmc", Target("<=", TIMING_NOISE))))
    size = program.stat().st_size / 1e6
    size_row = Row(workload.name, "size of the built program", f"{size:.1f} MB", "", size, " MB", Target("<", 15))
    return [*sorted(rows, key=lambda row: row.measure), size_row]


def loop_rows(settings: Settings, hosts: dict[str, Path], name: str, target: Target | None) -> list[Row]:
    """Judge writing 100 currents, stepping once and reading 100 voltages against that step within a run."""
    arguments = ["loop", SOURCES / f"{name}.nnm", settings.precision, LOOP_STEPS]
    runs = interleave({language: partial(run_host, host, *arguments) for language, host in hosts.items()}, settings, 2)
    rows = []
    for language, measured in runs.items():
        loop_ns, step_ns = (min(run.results[key] for run in measured) for key in ["loop_ns", "step_ns"])
        allocations = max(run.results["allocations"] for run in measured)
        measure = f"write, step and read from {language}, time over a step's"
        sides = f"{loop_ns:.0f} ns", f"{step_ns:.0f} ns"
        rows.append(Row(name, measure, *sides, loop_ns / step_ns, "x", target))
        rows.append(Row(name, f"allocations from {language}", "", "", allocations, "", Target("<=", 0)))
    return rows


def compare_embedding(settings: Settings) -> list[Row]:
    """Time NNM inside other programs."""
    with tempfile.TemporaryDirectory(prefix="nnm_hosts_") as scratch:
        hosts = build_hosts(settings.nnmc, Path(scratch))
        return [
            *long_run_rows(settings, hosts, Path(scratch)),
            *loop_rows(settings, hosts, "network", Target("<", 3)),
            *loop_rows(settings, {"C": hosts["C"]}, "unconnected", None),
        ]
