"""What is measured on the workloads that learn or have rate units, and the targets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from comparisons import Runs, Settings, ceiling_row, fastest, interleave, inverted, loop_row, memory_row, speed_row
from simulators import BENCHMARKS, ROOT, Measurement, Workload, run_ceiling, run_nnm_steps, run_plain, run_python_peer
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
PEERS = {"numpy": "NumPy", "annarchy": "ANNarchy"}


def band_rows(workload: Workload, run: Measurement) -> list[Row]:
    """Check a run of the full model time against the reference statistics."""
    return [
        Row(workload.name, f"{name} after {workload.length:g} s", "", "", run.results[name], "", band)
        for name, band in BANDS[workload.name].items()
    ]


def compare_brunel_stdp(settings: Settings) -> list[Row]:
    """Run the large plastic network beside Brian2 and the ceiling, and check its weights."""
    workload = settings.sized(BRUNEL_STDP)
    contenders = settings.nnm_and_brian2(workload)
    if settings.ceiling is not None:
        contenders["ceiling"] = partial(run_ceiling, settings.ceiling, workload)
    runs = interleave(contenders, settings)
    rows = [speed_row(workload, runs, Target(">=", 3))]
    if "ceiling" in runs:
        rows.append(ceiling_row(workload, runs))
    full_run = runs["nnm"][0] if workload == BRUNEL_STDP else settings.nnm(BRUNEL_STDP)()
    return [*rows, memory_row(workload, runs, 250), *band_rows(BRUNEL_STDP, full_run)]


def compare_tiny(settings: Settings) -> list[Row]:
    """Run one cell for a million steps beside Brian2, and check its weights."""
    runs = interleave(settings.nnm_and_brian2(TINY), settings)
    return [speed_row(TINY, runs, Target(">=", 10)), *band_rows(TINY, runs["nnm"][0])]


def compare_spiking_rule(name: str, settings: Settings) -> list[Row]:
    """Run the large network under another rule beside Brian2, and show that the two learn alike."""
    workload = settings.sized(Workload(name, NETWORKS / f"{name}.nnm", 1, 0.25))
    runs = interleave(settings.nnm_and_brian2(workload), settings)
    rows = [speed_row(workload, runs, Target(">=", 2))]
    if "brian2" in runs:
        ours, theirs = (runs[simulator][0].results["w_std"] for simulator in ("nnm", "brian2"))
        rows.append(Row(name, "w_std, over Brian2's", f"{ours:.3g} mV", f"{theirs:.3g} mV", ours / theirs))
    return rows


def contenders_in_steps(workload: Workload, settings: Settings, *peers: str) -> dict[str, Callable[[], Measurement]]:
    """Return NNM and some Python peers, for a workload whose length is a number of steps."""
    rivals = {peer: partial(run_python_peer, peer, workload, settings.precision) for peer in peers}
    return {"nnm": partial(run_nnm_steps, settings.nnmc, workload, settings.precision), **rivals}


def peer_row(workload: Workload, runs: Runs, peer: str) -> Row:
    """Give NNM's speed-up over a Python peer."""
    return loop_row(workload, f"{workload.length:g} steps, speed-up over {PEERS[peer]}", runs, peer, None)


def compare_online(name: str, settings: Settings) -> list[Row]:
    """Learn from one sample a step. The target is set against the faster peer."""
    workload = settings.sized(Workload(name, NETWORKS / f"{name}.nnm", 20000, 10000))
    runs = interleave(contenders_in_steps(workload, settings, *PEERS), settings)
    closest, other = sorted((peer_row(workload, runs, peer) for peer in PEERS), key=lambda row: row.result)
    return [replace(closest, target=Target(">=", 2)), other]


def compare_recurrent(name: str, density: float, settings: Settings) -> list[Row]:
    """Run a rate network beside ANNarchy and beside merely reading as many bytes as its synapses take.

    Either target is enough, so only the one that is nearer to being met is judged.
    """
    workload = Workload(name, NETWORKS / "recurrent.nnm", 2000 / density, 500 / density, {"density": density})
    workload = settings.sized(workload)
    weight_bytes, index_bytes = 4 if settings.precision == "f32" else 8, 0 if density == 1 else 2
    size = round(RECURRENT_UNITS**2 * density * (weight_bytes + index_bytes))
    contenders = contenders_in_steps(workload, settings, "annarchy")
    contenders["reading"] = partial(run_plain, "bandwidth", size, round(workload.length))
    runs = interleave(contenders, settings)

    ours, reading = (size * workload.length / fastest(runs[side]).simulate_s / 1e9 for side in ("nnm", "reading"))
    measure = f"share of the bandwidth over {size / 1e6:g} MB"
    bandwidth = Row(name, measure, f"{ours:.1f} GB/s", f"{reading:.1f} GB/s", 100 * ours / reading, "%")
    speed = peer_row(workload, runs, "annarchy")
    if speed.result / 2 >= bandwidth.result / 80:
        return [replace(speed, target=Target(">=", 2)), bandwidth]
    return [speed, replace(bandwidth, target=Target(">=", 80))]


def compare_trials(settings: Settings) -> list[Row]:
    """Run a million short trials beside the same loop in C++."""
    workload = Workload("trials", NETWORKS / "trials.nnm", 1e6, 1e6)
    contenders = contenders_in_steps(workload, settings)
    contenders["plain"] = partial(run_plain, "trials", round(workload.length))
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
