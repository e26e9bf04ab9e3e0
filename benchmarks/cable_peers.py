"""Runs NEURON, CoreNEURON and Arbor, and compiles their mechanisms."""

import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cable_cells import DT_MS
from simulators import BENCHMARKS, Measurement, output_of, python_on_path, timed_json

# With these, g++ vectorises CoreNEURON's loops and calls the C library's vector exponential.
HOST_FLAGS = "-O3 -march=native -ffast-math"


def environment() -> dict[str, str]:
    """Return the variables under which the peers run: one thread, no windows and no compiler cache."""
    return python_on_path() | {"NEURON_MODULE_OPTIONS": "-nogui", "OMP_NUM_THREADS": "1", "CCACHE_DISABLE": "1"}


def run_peer(peer: str, cells: object, model_s: float, *options: object, **variables: str) -> Measurement:
    """Run neuron_bench.py or arbor_bench.py."""
    command = [sys.executable, BENCHMARKS / f"{peer}_bench.py", cells, "--duration", model_s, *options]
    result, process_s = timed_json(command, environment() | variables)
    return Measurement(result["simulate_s"], {"spikes": result["spikes"]}, process_s=process_s)


def compile_mechanisms(folder: Path, names: Sequence[str], *options: str) -> None:
    """Run nrnivmodl in a folder, on some of the files in mod/."""
    (folder / "mod").mkdir()
    for name in names:
        shutil.copy(BENCHMARKS / "mod" / f"{name}.mod", folder / "mod")
    output_of(["nrnivmodl", *options, "mod"], environment(), folder)


def compile_coreneuron(folder: Path) -> None:
    """Compile the squid membrane, and with it CoreNEURON's built-in mechanisms, for this processor."""
    compile_mechanisms(folder, ["Squid"], "-coreneuron", "-incflags", HOST_FLAGS)


def run_coreneuron(folder: Path, cells: str, model_s: float) -> Measurement:
    """Run what `compile_coreneuron` left in a folder."""
    library = str(folder / platform.machine() / "libcorenrnmech.so")
    options = ["--coreneuron", "--compiled", folder, "--mechanisms", "Squid"]
    return run_peer("neuron", cells, model_s, *options, CORENEURONLIB=library)


def compile_arbor(folder: Path) -> Path:
    """Compile the squid membrane with the wheel's vector flags. Return the catalogue."""
    output_of(["arbor-build-catalogue", "bench", BENCHMARKS / "mod" / "arbor"], environment(), folder)
    return folder / "bench-catalogue.so"


def start_neuron(cells: str, mechanisms: Sequence[str]) -> Measurement:
    """Go from MOD files to the end of the first step."""
    with tempfile.TemporaryDirectory(prefix="nnm_mod_") as scratch:
        began = time.perf_counter()
        compile_mechanisms(Path(scratch), mechanisms)
        run = run_peer("neuron", cells, DT_MS / 1e3, "--compiled", scratch, "--mechanisms", *mechanisms)
        return replace(run, process_s=time.perf_counter() - began)
