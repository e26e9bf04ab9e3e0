"""Runs each workload of the GPU kit on the CPU and twice on the GPU, compares their reports, and prints the times."""

import argparse
import json
import math
import os
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

DEVICES = ("cpu", "cuda")


class Workload(NamedTuple):
    name: str
    model: str
    settings: tuple[str, ...]
    tolerance: float  # Of each report, relative to the CPU's. A chaotic network has only its statistics in common.
    repeats: bool = True  # Whether two runs on the GPU must give the same bits.


WORKLOADS = (
    Workload("microcircuit", "examples/networks/microcircuit.nnm", (), 0.05),
    Workload("cuba", "examples/networks/cuba.nnm", ("duration=5 s",), 0.1),
    Workload("cobahh", "examples/networks/cobahh.nnm", ("duration=5 s",), 0.15),
    Workload("brunel", "examples/networks/brunel.nnm", ("duration=5 s",), 0.03),
    Workload("brunel_stdp", "examples/networks/brunel_stdp.nnm", (), 0.05, repeats=False),
    Workload("rates", "benchmarks/networks/recurrent.nnm", ("n=8000", "steps=300"), 1e-6),
    Workload("cables", "examples/cells/ring.nnm", ("n_cells=8192",), 1e-6),
)


def run(folder: Path, program: str) -> dict[str, Any]:
    libraries = os.pathsep.join(filter(None, [str(folder / "lib"), os.environ.get("LD_LIBRARY_PATH")]))
    command = [str(folder / program), "--json", "--quiet", "--overwrite", "--out", str(folder / "results")]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LD_LIBRARY_PATH": libraries})
    if done.returncode != 0:
        raise SystemExit(f"error: {program} ended with status {done.returncode}\n{done.stdout}{done.stderr}")
    return {**json.loads(done.stdout), "wall_s": time.perf_counter() - began}


def compare(workload: Workload, folder: Path) -> bool:
    cpu = run(folder, f"{workload.name}.cpu")
    first, second = (run(folder, f"{workload.name}.cuda") for _ in range(2))
    gaps = [abs(first["results"][name] / value - 1) for name, value in cpu["results"].items()]
    is_close = all(math.isfinite(gap) and gap <= workload.tolerance for gap in gaps)
    is_repeated = first["results"] == second["results"] and first["spikes"] == second["spikes"]
    passes = is_close and (is_repeated or not workload.repeats)
    cells = [
        workload.name,
        f"{cpu['model_s']:g}",
        f"{cpu['simulate_s']:.3g}",
        f"{second['simulate_s']:.3g}",
        f"{cpu['simulate_s'] / second['simulate_s']:.2g}x",
        ", ".join(f"{each['wall_s'] - each['simulate_s']:.1f}" for each in (cpu, first, second)),
        f"{max(gaps):.1e}",
        "yes" if is_repeated else "no",
        "passed" if passes else f"FAILED: {cpu['results']} on the CPU, {first['results']} on the GPU",
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads (default: all)")
    names = parser.parse_args().names
    chosen = [workload for workload in WORKLOADS if not names or workload.name in names]
    if len(chosen) < len(names):
        parser.error(f"the workloads are {', '.join(workload.name for workload in WORKLOADS)}")
    print("| workload | model time | CPU s | GPU s | ratio | other s: CPU, GPU, GPU again | largest gap | repeats | |")
    print("| --- " * 9 + "|")
    verdicts = []
    with zipfile.ZipFile(Path(__file__).parent) as kit:
        for workload in chosen:
            with tempfile.TemporaryDirectory() as scratch:
                for member in kit.namelist():
                    if member.startswith(("lib/", f"{workload.name}.")):
                        Path(kit.extract(member, scratch)).chmod(0o755)
                verdicts.append(compare(workload, Path(scratch)))
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
