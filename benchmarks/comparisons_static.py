"""What is measured on the spiking networks whose weights are fixed, and the targets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cable_peers import arbor, coreneuron
from comparisons import (
    STANDARD,
    TIMING_NOISE,
    Runs,
    Settings,
    interleave,
    inverted,
    loop_row,
    memory_row,
    standard_workload,
    thread_rows,
)
from race import Entrant, annarchy, brian2, nest, race
from simulators import BENCHMARKS, Workload, run_brian2
from table import Row, Target

# How far a peer's rate may be from NNM's. The three small networks vary much from seed to seed.
RATE_TOLERANCE = {"cuba": 0.15, "coba": 0.25, "cobahh": 0.4, "brunel": 0.05}
NEST_SHARE = {"cuba": 0.2, "coba": 0.03, "cobahh": 0.2, "brunel": 0.4}
# Model seconds in a full and in a quick run. These show whether the speed carries over to other networks.
VARIED = {"adex": (1, 0.2), "sheet": (10, 2), "layers": (1, 0.2)}


def time_row(workload: Workload, measure: str, runs: Runs, field: str, target: Target | None) -> Row:
    """Give NNM's speed-up over Brian2 in one of a run's times, or NNM's time alone without Brian2."""
    best = {name: min(getattr(run, field) for run in runs[name]) for name in runs}
    ours = f"{best['nnm']:.3f} s"
    if "Brian2" not in runs:
        return Row(workload.name, measure, ours, "", best["nnm"], " s")
    theirs, speed_up = f"{best['Brian2']:.3f} s", best["Brian2"] / best["nnm"]
    return Row(workload.name, f"{measure}, speed-up over Brian2", ours, theirs, speed_up, "x", target)


def scale_rows(workload: Workload, runs: Runs) -> list[Row]:
    """Judge a large network's building time, memory and use of a second thread."""
    return [
        time_row(workload, "building", runs, "build_s", Target(">=", 1 / 0.3)),
        memory_row(workload, runs, 150),
        *thread_rows(workload, runs, Target(">=", 1.6)),
    ]


def compare_standard(name: str, settings: Settings) -> list[Row]:
    """Run a standard network beside its peers and the ceiling."""
    workload = settings.sized(standard_workload(name))
    peers: dict[str, Entrant] = {"Brian2": brian2(settings), "NEST": nest(NEST_SHARE[name])}
    peers["ANNarchy"] = annarchy(settings)
    if name == "cobahh":
        peers |= {"CoreNEURON": coreneuron(name, "Traub"), "Arbor": arbor(name)}
    runs, rows = race(settings, workload, peers, RATE_TOLERANCE[name], has_ceiling=True)
    return rows + (scale_rows(workload, runs) if name == "brunel" else [])


def compare_varied(name: str, settings: Settings) -> list[Row]:
    """Run one of the folder networks/ beside its peers."""
    workload = settings.sized(Workload(name, BENCHMARKS / "networks" / f"{name}.nnm", *VARIED[name]))
    runs, rows = race(settings, workload, {"Brian2": brian2(settings), "ANNarchy": annarchy(settings)}, 0.1)
    return [*rows, time_row(workload, "building", runs, "build_s", None)]


def compare_startup(settings: Settings) -> list[Row]:
    """Time whole processes, from a model's text to its result."""
    workload = replace(standard_workload("cuba"), length=1)
    contenders = {"nnm": settings.nnm(workload)}
    if settings.with_peers:
        contenders["Brian2"] = partial(run_brian2, workload, settings.precision, 1, is_cached=False)
    runs = interleave(contenders, settings)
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
