"""What is measured on the spiking networks whose weights are fixed, and the targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from simulators import BENCHMARKS, ROOT, Measurement, Workload, run_brian2, run_ceiling, run_nnm
from table import Row, Target

# Model seconds in a full and in a quick run, and the least speed-up over Brian2.
STANDARD = {"cuba": (10, 10, 2.5), "coba": (10, 10, 2.5), "cobahh": (2, 0.5, 8), "brunel": (2, 1, 10)}
# Model seconds likewise. These show whether the speed carries over to networks that have no target.
VARIED = {"adex": (1, 0.2), "sheet": (10, 2), "layers": (1, 0.2)}
# A simulator is not run again once its runs of one workload have taken this long.
REPEAT_BUDGET_S = 30.0
QUICK_REPEAT_BUDGET_S = 2.0
# Two runs of the same code differ by about this factor, even as the best of several.
TIMING_NOISE = 1.05

Runs = dict[str, list[Measurement]]


@dataclass(frozen=True)
class Settings:
    """What all comparisons share."""

    nnmc: Path
    precision: str
    repeats: int
    with_brian2: bool
    ceiling: Path | None
    quick: bool

    def sized(self, workload: Workload) -> Workload:
        """Shorten a workload if the run is to be quick."""
        return replace(workload, length=workload.quick_length) if self.quick else workload

    def nnm(self, workload: Workload, threads: int | None = 1) -> Callable[[], Measurement]:
        """Return a contender that runs NNM."""
        return partial(run_nnm, self.nnmc, workload, self.precision, threads)

    def nnm_and_brian2(self, workload: Workload) -> dict[str, Callable[[], Measurement]]:
        """Return the contenders that most comparisons start from."""
        brian2 = {"brian2": partial(run_brian2, workload, self.precision)} if self.with_brian2 else {}
        return {"nnm": self.nnm(workload), **brian2}


def interleave(contenders: dict[str, Callable[[], Measurement]], settings: Settings, rounds: int = 1) -> Runs:
    """Let the contenders take turns, so that a busy spell on the machine slows them all."""
    runs: Runs = {name: [] for name in contenders}
    budget_s = QUICK_REPEAT_BUDGET_S if settings.quick else REPEAT_BUDGET_S
    for _ in range(rounds * settings.repeats):
        for name, run in contenders.items():
            if sum(max(earlier.process_s, earlier.simulate_s) for earlier in runs[name]) < budget_s:
                runs[name].append(run())
    return runs


def fastest(runs: list[Measurement]) -> Measurement:
    """Return the run with the shortest simulation loop."""
    return min(runs, key=lambda run: run.simulate_s)


def describe_loop(run: Measurement) -> str:
    """Give a loop's time with a figure that shows the same work was done, such as the firing rate."""
    name, value = next(iter(run.results.items()))
    if name == "spikes":
        return f"{run.simulate_s:.3f} s, {value:.0f} spikes"
    return f"{run.simulate_s:.3f} s" + (f" at {value:.1f} Hz" if name == "rate" else f", {name} {value:.3g}")


def loop_row(workload: Workload, measure: str, runs: Runs, rival: str, target: Target | None) -> Row:
    """Give how many times faster NNM's simulation loop is than a rival's."""
    ours, theirs = fastest(runs["nnm"]), fastest(runs[rival])
    speed_up = theirs.simulate_s / ours.simulate_s
    return Row(workload.name, measure, describe_loop(ours), describe_loop(theirs), speed_up, "x", target)


def inverted(row: Row) -> Row:
    """Turn a speed-up into a share of the rival's time."""
    return replace(row, result=1 / row.result)


def time_row(workload: Workload, measure: str, runs: Runs, field: str, target: Target | None) -> Row:
    """Give NNM's speed-up over Brian2 in one of a run's times, or NNM's time alone without Brian2."""
    best = {name: min(getattr(run, field) for run in runs[name]) for name in runs}
    ours = f"{best['nnm']:.3f} s"
    if "brian2" not in runs:
        return Row(workload.name, measure, ours, "", best["nnm"], " s")
    theirs, speed_up = f"{best['brian2']:.3f} s", best["brian2"] / best["nnm"]
    return Row(workload.name, f"{measure}, speed-up over Brian2", ours, theirs, speed_up, "x", target)


def speed_row(workload: Workload, runs: Runs, target: Target | None) -> Row:
    """Compare the simulation loop with Brian2's, if that was run."""
    measure = f"loop of {workload.length:g} s"
    if "brian2" in runs:
        return loop_row(workload, f"{measure}, speed-up over Brian2", runs, "brian2", target)
    ours = fastest(runs["nnm"])
    return Row(workload.name, measure, describe_loop(ours), "", ours.simulate_s, " s")


def ceiling_row(workload: Workload, runs: Runs) -> Row:
    """Judge the simulation loop against the C++ that is specialised for it."""
    return inverted(loop_row(workload, "loop, time over the ceiling's", runs, "ceiling", Target("<=", 2)))


def memory_row(workload: Workload, runs: Runs, most_mb: float) -> Row:
    """Judge NNM's peak memory, and show Brian2's beside it."""
    memory = max(run.peak_rss_mb for run in runs["nnm"])
    brian2_memory = f"{runs['brian2'][0].peak_rss_mb:.0f} MB" if "brian2" in runs else ""
    return Row(workload.name, "peak memory", f"{memory:.0f} MB", brian2_memory, memory, " MB", Target("<", most_mb))


def thread_rows(workload: Workload, runs: Runs, target: Target | None) -> list[Row]:
    """Judge the use of a second thread."""
    outputs = len({run.output_digest for run in runs["nnm"] + runs["two threads"]})
    by_threads = {"nnm": runs["two threads"], "one thread": runs["nnm"]}
    return [
        loop_row(workload, "two threads, speed-up over one", by_threads, "one thread", target),
        Row(workload.name, "distinct outputs on one and two threads", "", "", outputs, "", Target("<=", 1)),
    ]


def scale_rows(workload: Workload, runs: Runs) -> list[Row]:
    """Judge a large network's building time, memory and use of a second thread."""
    return [
        time_row(workload, "building", runs, "build_s", Target(">=", 1 / 0.3)),
        memory_row(workload, runs, 150),
        *thread_rows(workload, runs, Target(">=", 1.6)),
    ]


def standard_workload(name: str) -> Workload:
    """Return one of the examples that the ceiling also runs."""
    return Workload(name, ROOT / "examples" / "networks" / f"{name}.nnm", *STANDARD[name][:2])


def compare_standard(name: str, settings: Settings) -> list[Row]:
    """Run a standard network beside Brian2 and the ceiling."""
    workload = settings.sized(standard_workload(name))
    contenders = settings.nnm_and_brian2(workload)
    if settings.ceiling is not None:
        contenders["ceiling"] = partial(run_ceiling, settings.ceiling, workload)
    if name == "brunel":
        contenders["two threads"] = settings.nnm(workload, threads=2)
    runs = interleave(contenders, settings)
    rows = [speed_row(workload, runs, Target(">=", STANDARD[name][2]))]
    if "ceiling" in runs:
        rows.append(ceiling_row(workload, runs))
    return rows + (scale_rows(workload, runs) if "two threads" in runs else [])


def compare_varied(name: str, settings: Settings) -> list[Row]:
    """Run one of the folder networks/ beside Brian2."""
    workload = settings.sized(Workload(name, BENCHMARKS / "networks" / f"{name}.nnm", *VARIED[name]))
    runs = interleave(settings.nnm_and_brian2(workload), settings)
    return [speed_row(workload, runs, None), time_row(workload, "building", runs, "build_s", None)]


def compare_startup(settings: Settings) -> list[Row]:
    """Time whole processes, from a model's text to its result."""
    workload = replace(standard_workload("cuba"), length=1)
    runs = interleave(settings.nnm_and_brian2(workload), settings)
    return [time_row(workload, "text to result for 1 s", runs, "process_s", Target(">=", 50))]


def compare_single(settings: Settings) -> list[Row]:
    """Check that the default choice of threads costs one neuron nothing."""
    workload = Workload("single", BENCHMARKS / "networks" / "single.nnm", 200, 200)
    contenders = {"nnm": settings.nnm(workload, threads=None), "one thread": settings.nnm(workload)}
    runs = interleave(contenders, settings, rounds=3)
    measure = "default threads, time over one's"
    return [inverted(loop_row(workload, measure, runs, "one thread", Target("<=", TIMING_NOISE)))]


STATIC_COMPARISONS: dict[str, Callable[[Settings], list[Row]]] = {
    **{name: partial(compare_standard, name) for name in STANDARD},
    "startup": compare_startup,
    "single": compare_single,
    **{name: partial(compare_varied, name) for name in VARIED},
}
