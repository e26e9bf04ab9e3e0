"""What a sweep costs, against one population that has a neuron for each point."""

from comparisons import Settings, interleave
from comparisons_examples import run_example
from simulators import BENCHMARKS, Measurement, RunError
from table import Row, Target

POINTS = 1000


def compare_sweep(settings: Settings) -> list[Row]:
    """Time both as whole processes on one thread, and the sweep also without writing its results."""
    model = BENCHMARKS / "networks" / "f_i_curve.nnm"
    precision = ["--precision", settings.precision]

    def run_sweep() -> Measurement:
        drives = f"drive=300pA + range({POINTS}) * 0.5pA"
        result, process_s = run_example(settings, model, *precision, "--sweep", drives)
        totals = {key: sum(point[key] for point in result["points"]) for key in ("simulate_s", "spikes")}
        totals["timed_s"] = result["compile_s"] + result["sweep_s"]
        return Measurement(totals["simulate_s"], totals, process_s=process_s)

    def run_population() -> Measurement:
        result, process_s = run_example(settings, model, *precision, "--set", f"count={POINTS}")
        timed_s = result["compile_s"] + result["build_s"] + result["simulate_s"]
        return Measurement(result["simulate_s"], {"spikes": result["spikes"], "timed_s": timed_s}, process_s=process_s)

    runs = interleave({"sweep": run_sweep, "population": run_population}, settings, rounds=10)
    sweep, population = (min(side, key=lambda run: run.process_s) for side in runs.values())
    if sweep.results["spikes"] != population.results["spikes"]:
        raise RunError("the sweep and the population fired different numbers of spikes")
    # Outside its own timers, the single run only starts and ends a process, which the sweep must do too.
    without_output_s = sweep.results["timed_s"] + population.process_s - population.results["timed_s"]

    def row(measure: str, ours_s: float, theirs_s: float, target: Target | None = None) -> Row:
        return Row(
            "sweep", measure, f"{ours_s * 1e3:.1f} ms", f"{theirs_s * 1e3:.1f} ms", ours_s / theirs_s, "x", target
        )

    measure = f"{POINTS} points of one neuron, over one run of {POINTS}"
    return [
        row(measure, without_output_s, population.process_s, Target("<=", 1.5)),
        row("the same with its output", sweep.process_s, population.process_s),
        row("the steps alone", sweep.simulate_s, population.simulate_s),
    ]
