"""Fitting a cell's channel densities: what a gradient costs, against the forward run and against Jaxley."""

import math
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from comparisons import Settings, interleave
from comparisons_examples import run_example
from simulators import BENCHMARKS, Measurement, RunError, timed_json
from table import Row, Target

MODEL = BENCHMARKS / "networks" / "fit_cell.nnm"
# By the first number of passes, all that is worth compiling has been compiled.
FEW_PASSES, MANY_PASSES = 20, 70
JAXLEY_WAYS = {"no checkpoints": [], "checkpoints": ["--checkpoints", 40, 50]}


def without_learning(text: str) -> str:
    """Return the model with only the forward run, so that it is compiled as one that does not learn."""
    text = re.sub(r"learn .*", "error = misfit()", text)
    return re.sub(r"report slopes .*\n", "", text)


def run_passes(settings: Settings, model: Path, passes: int, rate: float = 0) -> Measurement:
    """Run the model for some passes, as a whole process."""
    options = ["--precision", settings.precision, "--set", f"passes={passes}", "--set", f"rate={rate}"]
    result, process_s = run_example(settings, model, *options)
    return Measurement(result["simulate_s"], result["results"], process_s=process_s)


def run_jaxley(precision: str, *options: object) -> Any:
    """Run jaxley_bench.py on one thread."""
    flags = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": flags, "OMP_NUM_THREADS": "1"}
    return timed_json(
        [sys.executable, BENCHMARKS / "jaxley_bench.py", "--precision", precision, *options], environment
    )[0]


def compare_fitting(settings: Settings) -> list[Row]:
    """Time a pass by how much longer a process with many takes than one with few."""
    with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
        plain = Path(scratch) / MODEL.name
        plain.write_text(without_learning(MODEL.read_text(encoding="utf-8")), encoding="utf-8")
        contenders = {
            f"{name} {passes}": partial(run_passes, settings, model, passes)
            for name, model in (("forward", plain), ("gradient", MODEL))
            for passes in (FEW_PASSES, MANY_PASSES)
        }
        runs = interleave({**contenders, "first": partial(run_passes, settings, MODEL, 1)}, settings)
    best_s = {name: min(run.process_s for run in each) for name, each in runs.items()}
    forward_s, gradient_s = (
        (best_s[f"{name} {MANY_PASSES}"] - best_s[f"{name} {FEW_PASSES}"]) / (MANY_PASSES - FEW_PASSES)
        for name in ("forward", "gradient")
    )
    error = run_passes(settings, MODEL, 200, rate=0.05).results["worst_error"]

    peers = {way: run_jaxley(settings.precision, *options) for way, options in JAXLEY_WAYS.items()}
    ours: Any = runs["first"][0].results
    tolerance = 1e-5 if settings.precision == "f64" else 0.05
    for peer in peers.values():
        if math.dist(ours["slopes"], peer["slopes"]) > tolerance * math.hypot(*ours["slopes"]):
            raise RunError(f"the gradients differ: {ours['slopes']} against Jaxley's {peer['slopes']}")
    peer_s, peer_first_s = (min(peer[key] for peer in peers.values()) for key in ("gradient_s", "first_s"))

    def ratio(measure: str, ours_s: float, theirs_s: float, result: float, target: Target) -> Row:
        return Row("fit_cell", measure, f"{ours_s * 1e3:.1f} ms", f"{theirs_s * 1e3:.1f} ms", result, "x", target)

    first_s = best_s["first"]
    return [
        Row("fit_cell", "worst of six densities, after 200 updates", "", "", 100 * error, "%", Target("<=", 5)),
        ratio("a gradient, over the forward run", gradient_s, forward_s, gradient_s / forward_s, Target("<=", 5)),
        ratio("gradients a second, over Jaxley's", gradient_s, peer_s, peer_s / gradient_s, Target(">=", 2)),
        ratio("to the first gradient, against Jaxley", first_s, peer_first_s, peer_first_s / first_s, Target(">=", 20)),
    ]
