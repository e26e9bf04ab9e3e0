"""What a sweep costs, against one population that has a neuron for each point."""

from comparisons import Settings, interleave
from comparisons_examples import run_example
from simulators import BENCHMARKS, Measurement, RunError
from table import Row, Target

POINTS = 1000


def compare_sweep(settings: Settings) -> list[Row]:
    """Time both as whole processes on one thread. The sweep's time includes writing its table."""
    model = BENCHMARKS / "networks" / "f_i_curve.nnm"
    precision = ["--precision", settings.precision]

    def run_sweep() -> Measurement:
        drives = f"drive=300pA + range({POINTS}) * 0.5pA"
        result, process_s = run_example(settings, model, *precision, "--sweep", drives)
        totals = {key: sum(point[key] for point in result["points"]) for key in ("simulate_s", "spikes")}
        return Measurement(totals["simulate_s"], totals, process_s=process_s)

    def run_population() -> Measurement:
        result, process_s = run_example(settings, model, *precision, "--set", f"count={POINTS}")
        return Measurement(result["simulate_s"], {"spikes": result["spikes"]}, process_s=process_s)

    runs = interleave({"sweep": run_sweep, "population": run_population}, settings)
    sweep, population = (min(side, key=lambda run: run.process_s) for side in runs.values())
    if sweep.results["spikes"] != population.results["spikes"]:
        raise RunError("the sweep and the population fired different numbers of spikes")
    measure = f"{POINTS} points of one neuron, over one run of {POINTS}"
    ours, theirs = (f"{run.process_s:.3f} s, {run.simulate_s:.3f} s in steps" for run in (sweep, population))
    return [Row("sweep", measure, ours, theirs, sweep.process_s / population.process_s, "x", Target("<=", 1.5))]
