"""What is measured on the classifiers of examples/gradients, beside PyTorch, and the targets."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from comparisons import Settings, interleave, loop_row
from comparisons_examples import run_example
from simulators import BENCHMARKS, ROOT, Measurement, RunError, Workload, python_on_path, timed_json
from table import Row, Target

IMAGES = Path("/usr/share/datasets/fashion-mnist")
EXAMPLES = ROOT / "examples" / "gradients"


def run_torch(*arguments: object) -> tuple[Any, float]:
    """Run PyTorch on one thread. Return its JSON and its time."""
    command = [sys.executable, BENCHMARKS / "torch_bench.py", *arguments]
    return timed_json(command, python_on_path() | {"OMP_NUM_THREADS": "1"})


def processor_seconds(process: int) -> float:
    """Return how long a process's first thread has run, which leaves out the turns of other programs."""
    return int(Path(f"/proc/{process}/schedstat").read_text().split()[0]) / 1e9


def time_second_epoch(model: Path, settings: Settings, samples: int, batch_size: int) -> Measurement:
    """Time an example between the lines that end its two epochs, so that loading and compiling do not count."""
    values = {"epochs": 2, "samples": samples, "batch_size": batch_size, "pass_mark": 0}
    began = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
        command = [settings.nnmc, "run", model, "--json", "--threads", 1, "--precision", settings.precision]
        command += ["--out", Path(scratch) / "out", *(f"--set={name}={value}" for name, value in values.items())]
        with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
            lines = [(line, processor_seconds(run.pid)) for line in run.stderr or ()]
            output = run.communicate()[0]
    if run.returncode != 0:
        raise RunError(f"{model.name} ended with status {run.returncode}:\n{output}")
    first, second = (moment for line, moment in lines if line.startswith("epoch"))
    return Measurement(second - first, json.loads(output)["results"], process_s=time.perf_counter() - began)


def speed_rows(workload: Workload, batch_size: int, least: float, settings: Settings) -> list[Row]:
    """Time an epoch of the workload's number of images. The target is set against the faster kind of PyTorch."""
    samples = round(settings.sized(workload).length)

    def run_peer(*options: str) -> Measurement:
        sizes = ["--samples", samples, "--batch-size", batch_size, "--precision", settings.precision]
        result, process_s = run_torch(workload.name, "--folder", IMAGES, *sizes, *options)
        return Measurement(result.pop("simulate_s"), result, process_s=process_s)

    ours = partial(time_second_epoch, workload.model, settings, samples, batch_size)
    runs = interleave({"nnm": ours, "eager": run_peer, "compiled": partial(run_peer, "--compiled")}, settings)
    measure = f"{samples} images in batches of {batch_size}, speed-up over PyTorch"
    rows = (loop_row(workload, f"{measure}, {kind}", runs, kind, None) for kind in ("eager", "compiled"))
    closest, other = sorted(rows, key=lambda row: row.result)
    return [replace(closest, target=Target(">=", least)), other]


def accuracy_rows(workload: Workload, least: float, settings: Settings) -> list[Row]:
    """Train an example to its end, unless the run is to be quick."""
    if settings.quick:
        return []
    result, process_s = run_example(settings, workload.model, "--precision", settings.precision, "--set", "pass_mark=0")
    accuracy = 100 * result["results"]["accuracy"]
    return [Row(workload.name, "test accuracy", f"after {process_s:.0f} s", "", accuracy, "%", Target(">=", least))]


def compare_classifier(settings: Settings) -> list[Row]:
    """Train the rate network in batches, and image by image."""
    workload = Workload("classifier", EXAMPLES / "classifier.nnm", 60000, 60000)
    return [
        *speed_rows(workload, 128, 1.5, settings),
        *speed_rows(replace(workload, length=5000, quick_length=2000), 1, 5, settings),
        *accuracy_rows(workload, 88, settings),
    ]


def compare_spiking_classifier(settings: Settings) -> list[Row]:
    """Train the spiking network, and check that both sides find the same gradient."""
    workload = Workload("spiking_classifier", EXAMPLES / "spiking_classifier.nnm", 6400, 2560)
    result, _ = run_example(settings, BENCHMARKS / "networks" / "spiking_gradient.nnm")
    with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
        reports = Path(scratch) / "reports.json"
        reports.write_text(json.dumps(result["results"]))
        difference = run_torch("gradient", "--reports", reports)[0]["difference"]
    spikes = f"{result['results']['spikes']:.0f} spikes"
    agreement = Row(workload.name, "gradient's distance from PyTorch's", spikes, "", difference, "", Target("<", 1e-9))
    return [agreement, *speed_rows(workload, 128, 2, settings), *accuracy_rows(workload, 84, settings)]


GRADIENT_COMPARISONS: dict[str, Callable[[Settings], list[Row]]] = {
    "classifier": compare_classifier,
    "spiking_classifier": compare_spiking_classifier,
}
