"""What is measured on the workloads that learn or have rate units, and the targets."""

from collections.abc import Callable
from functools import partial

from comparisons import Runs, Settings, fastest, interleave, inverted, loop_row, memory_row, thread_rows
from race import Entrant, annarchy, brian2, nest, race
from simulators import BENCHMARKS, ROOT, Measurement, Workload, run_nnm_steps, run_peer, run_plain
from table import Band, Row, Target

EXAMPLES = ROOT / "examples" / "networks"
NETWORKS = BENCHMARKS / "networks"

BRUNEL_STDP = Workload("brunel_stdp", EXAMPLES / "brunel_stdp.nnm", 2, 0.5)
TINY = Workload("tiny", EXAMPLES / "tiny.nnm", 100, 100)
# What a correct simulator reports after the full model time: about four standard deviations between seeds each way.
BANDS = {
    "brunel_stdp": {"rate": Band(36.7, 38.2), "w_mean": Band(0.09996, 0.09998), "w_std": Band(9.4e-5, 1.01e-4)},
    "tiny": {"rate": Band(18.5, 34), "w_mean": Band(0.463, 0.486), "w_std": Band(0.345, 0.369)},
}
RECURRENT_UNITS = 2000


def band_rows(workload: Workload, run: Measurement) -> list[Row]:
    """Check a run of the full model time against the reference statistics."""
    return [
        Row(workload.name, f"{name} after {workload.length:g} s", "", "", run.results[name], "", band)
        for name, band in BANDS[workload.name].items()
    ]


def compare_brunel_stdp(settings: Settings) -> list[Row]:
    """Run the large plastic network beside its peers and the ceiling, and check its weights."""
    workload = settings.sized(BRUNEL_STDP)
    peers = {"Brian2": brian2(settings), "NEST": nest(0.2), "ANNarchy": annarchy(settings, 0.4)}
    runs, rows = race(settings, workload, peers, 0.1, has_ceiling=True)
    full_run = runs["nnm"][0] if workload == BRUNEL_STDP else settings.nnm(BRUNEL_STDP, threads=2)()
    rows += [memory_row(workload, runs, 250), *thread_rows(workload, runs, None)]
    return rows + band_rows(BRUNEL_STDP, full_run)


def compare_tiny(settings: Settings) -> list[Row]:
    """Run one cell for a million steps beside its peers, and check its weights."""
    peers = {"Brian2": brian2(settings, 0.3), "NEST": nest(0.03), "ANNarchy": annarchy(settings, 0.3)}
    runs, rows = race(settings, TINY, peers, 0.35)
    return rows + band_rows(TINY, runs["nnm"][0])


def compare_spiking_rule(name: str, settings: Settings) -> list[Row]:
    """Run the large network under another rule beside its peers, and show that Brian2 learns alike."""
    workload = settings.sized(Workload(name, NETWORKS / f"{name}.nnm", 1, 0.25))
    runs, rows = race(settings, workload, {"Brian2": brian2(settings), "ANNarchy": annarchy(settings)}, 0.05)
    if "Brian2" in runs:
        ours, theirs = (runs[simulator][0].results["w_std"] for simulator in ("nnm", "Brian2"))
        rows.append(Row(name, "w_std, over Brian2's", f"{ours:.3g} mV", f"{theirs:.3g} mV", ours / theirs))
    return rows


def race_in_steps(settings: Settings, workload: Workload, peers: dict[str, Entrant]) -> tuple[Runs, list[Row]]:
    """Race a network of rate units."""
    nnm = Entrant(lambda workload, threads: run_nnm_steps(settings.nnmc, workload, settings.precision, threads))
    return race(settings, workload, peers, 0.15, nnm=nnm)


def compare_online(name: str, settings: Settings) -> list[Row]:
    """Learn from one sample a step."""

    def run_numpy(workload: Workload, threads: int) -> Measurement:
        return run_peer("numpy", name, workload.length, threads, "--precision", settings.precision)

    workload = settings.sized(Workload(name, NETWORKS / f"{name}.nnm", 20000, 10000, counts_steps=True))
    peers = {"ANNarchy": annarchy(settings), "NumPy": Entrant(run_numpy, threads=(1,))}
    return race_in_steps(settings, workload, peers)[1]


def compare_recurrent(name: str, density: float, settings: Settings) -> list[Row]:
    """Run a rate network beside ANNarchy, and beside merely reading as many bytes as its synapses take."""
    model = NETWORKS / "recurrent.nnm"
    workload = settings.sized(Workload(name, model, 2000 / density, 500 / density, {"density": density}, True))
    runs, rows = race_in_steps(settings, workload, {"ANNarchy": annarchy(settings)})
    weight_bytes, index_bytes = 4 if settings.precision == "f32" else 8, 0 if density == 1 else 4
    size = round(RECURRENT_UNITS**2 * density * (weight_bytes + index_bytes))
    sides = fastest(runs["nnm"]), run_plain("bandwidth", size, round(workload.length))
    ours, reading = (size * workload.length / side.simulate_s / 1e9 for side in sides)
    measure = f"share of the bandwidth over {size / 1e6:g} MB"
    return [*rows, Row(name, measure, f"{ours:.1f} GB/s", f"{reading:.1f} GB/s", 100 * ours / reading, "%")]


def compare_trials(settings: Settings) -> list[Row]:
    """Run a million short trials beside the same loop in C++."""
    workload = Workload("trials", NETWORKS / "trials.nnm", 1e6, 1e6, counts_steps=True)
    contenders: dict[str, Callable[[], Measurement]] = {
        "nnm": partial(run_nnm_steps, settings.nnmc, workload, settings.precision),
        "plain": partial(run_plain, "trials", round(workload.length)),
    }
    runs = interleave(contenders, settings)
    return [inverted(loop_row(workload, "a million, time over plain C++'s", runs, "plain", Target("<", 3)))]


LEARNING_COMPARISONS: dict[str, Callable[[Settings], list[Row]]] = {
    "brunel_stdp": compare_brunel_stdp,
    "tiny": compare_tiny,
    **{name: partial(compare_spiking_rule, name) for name in ("brunel_triplet", "brunel_reward")},
    **{name: partial(compare_online, name) for name in ("oja", "kohonen")},
    "rate_dense": partial(compare_recurrent, "rate_dense", 1),
    "rate_sparse": partial(compare_recurrent, "rate_sparse", 0.1),
    "trials": compare_trials,
}
