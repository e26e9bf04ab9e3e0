"""Runs NNM, Brian2 and the ceiling, each in a process of its own, and returns what it measured."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCHMARKS = Path(__file__).resolve().parent
ROOT = BENCHMARKS.parent


class RunError(Exception):
    """A program could not be started, or failed."""


@dataclass(frozen=True)
class Workload:
    """A network, and the model time that it is run for."""

    name: str
    model: Path
    model_s: float


@dataclass(frozen=True)
class Measurement:
    """One run. The ceiling gives only the first two."""

    simulate_s: float
    rate_hz: float
    build_s: float = 0.0
    process_s: float = 0.0  # From the model's text to its result.
    peak_rss_mb: float = 0.0
    output_digest: str = ""


def output_of(command: Sequence[object], environment: dict[str, str] | None = None) -> str:
    """Run a command and return its standard output."""
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, capture_output=True, text=True, check=True, env=environment).stdout
    except OSError as error:
        raise RunError(f"cannot start {words[0]}: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise RunError(f"{' '.join(words)} ended with status {error.returncode}:\n{error.stderr}") from error


def timed_json(command: Sequence[object], environment: dict[str, str] | None = None) -> tuple[Any, float]:
    """Run a command; return the JSON that it printed, and the seconds that it took."""
    began = time.perf_counter()
    output = output_of(command, environment)
    return json.loads(output), time.perf_counter() - began


def digest_of_recordings(folder: Path) -> str:
    """Hash the CSV files of a run. Its run.json holds timings, which always differ."""
    recordings = sorted(folder.glob("*.csv"))
    if not recordings:
        raise RunError("nnmc recorded nothing")
    return hashlib.sha256(b"".join(path.read_bytes() for path in recordings)).hexdigest()


def run_nnm(nnmc: Path, workload: Workload, precision: str, threads: int | None) -> Measurement:
    """Run a model, on nnmc's own choice of threads if `threads` is None."""
    with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
        out = Path(scratch) / "out"
        command = [nnmc, "run", workload.model, "--json", "--set", f"duration={workload.model_s:g}s", "--out", out]
        command += ["--precision", precision] + ([] if threads is None else ["--threads", threads])
        result, process_s = timed_json(command)
        return Measurement(
            result["simulate_s"],
            result["results"]["rate"],
            result["build_s"],
            process_s,
            result["peak_rss_mb"],
            digest_of_recordings(out),
        )


def run_brian2(workload: Workload, precision: str) -> Measurement:
    """Compile and run a network in Brian2's standalone mode, on one thread and with nothing cached."""
    command = [sys.executable, BENCHMARKS / "brian2_bench.py", workload.name, "--duration", workload.model_s]
    result, process_s = timed_json([*command, "--precision", precision], os.environ | {"CCACHE_DISABLE": "1"})
    return Measurement(result["simulate_s"], result["rate_hz"], result["build_s"], process_s, result["peak_rss_mb"])


def build_ceiling(folder: Path, precision: str) -> Path | None:
    """Compile the ceiling for this processor, or return None if that lacks AVX2."""
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        return None
    program = folder / "ceiling"
    real = "float" if precision == "f32" else "double"
    flags = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", f"-DREAL={real}", f"-I{ROOT}"]
    output_of([os.environ.get("CXX", "g++"), *flags, *sorted(BENCHMARKS.glob("ceiling/*.cpp")), "-o", program])
    return program


def run_ceiling(program: Path, workload: Workload) -> Measurement:
    """Run the C++ that is specialised for one workload."""
    result, _ = timed_json([program, workload.name, workload.model_s])
    return Measurement(result["simulate_s"], result["rate_hz"])
