"""Times each case of features.toml, through nnmc, C++ and Python, beside a peer or a bound.

All times are of the processor, on one thread. That of nnmc is what the case's text adds to a whole process, and so
includes compiling it.
"""

import os
import re
import resource
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from comparisons import Settings
from simulators import BENCHMARKS, COMPILE, ROOT, output_of
from table import Row

TABLE = tomllib.loads((BENCHMARKS / "features.toml").read_text(encoding="utf-8"))
# A side is not timed again once it has taken this long.
REPEAT_BUDGET_S = 2.0
QUICK_REPEAT_BUDGET_S = 0.4


@dataclass(frozen=True)
class Case:
    """An entry of the table, whose head says what each key means."""

    group: str
    name: str
    sizes: list[int]
    against: str
    peer: str
    prepare: str = ""
    model: str = ""
    options: list[str] = field(default_factory=list)
    exposed: list[str] = field(default_factory=list)
    nnmc: str = ""
    cpp: str = ""
    python: str = ""

    def write_model(self, size: int, more: str = "") -> Path:
        """Save the model in the present folder."""
        path = Path("model.nnm").absolute()
        path.write_text(f"param n = {size}\n{self.model}\n{more}\n", encoding="utf-8")
        return path


def least(measure: Callable[[], float], settings: Settings) -> float:
    """Return the shortest of several times."""
    times, budget_s = [measure()], QUICK_REPEAT_BUDGET_S if settings.quick else REPEAT_BUDGET_S
    while len(times) < 3 * settings.repeats and sum(times) < budget_s:
        times.append(measure())
    return min(times)


def time_process(*command: object) -> float:
    """Return the processor time of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_python(code: str, names: dict[str, Any]) -> float:
    """Return the processor time of a piece of the table's Python."""
    compiled, began = compile(code, "features.toml", "exec"), time.process_time()
    exec(compiled, dict(names))
    return time.process_time() - began


def time_nnmc(settings: Settings, case: Case, size: int) -> float:
    """Return what the case's text adds to the time of its model."""

    def whole(more: str) -> float:
        options = ["--threads", 1, "--out", "out", "--overwrite", "--quiet", *case.options]
        return least(partial(time_process, settings.nnmc, "run", case.write_model(size, more), *options), settings)

    # A busy spell during the one without would otherwise count in NNM's favour.
    before, with_case, after = whole(""), whole(case.nnmc), whole("")
    return with_case - min(before, after)


def time_from_cpp(settings: Settings, case: Case, size: int) -> float:
    """Compile the case into the host, and return the time that this reports."""
    libraries = settings.nnmc.parents[1] / "lib"
    if not Path("host").exists():
        Path("case.inc").write_text(case.cpp, encoding="utf-8")
        link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lnnm", "-o", "host"]
        output_of([*COMPILE, "-I.", f"-I{ROOT / 'include'}", BENCHMARKS / "embedding" / "feature.cpp", *link])
    return least(lambda: float(output_of(["./host", case.write_model(size), size, *case.exposed])), settings)


def time_from_python(settings: Settings, case: Case, size: int, names: dict[str, Any]) -> float:
    """Time the case on a simulation whose statements have run."""
    model = names["nnm"].Model(case.write_model(size), exposed=case.exposed)
    with names["nnm"].Simulation(model, threads=1, out="out", overwrite=True) as simulation:
        simulation.execute()
        return least(partial(time_python, case.python, names | {"model": model, "simulation": simulation}), settings)


def case_rows(settings: Settings, case: Case, size: int) -> list[Row]:
    """Time one size in each way that the case has."""
    names: dict[str, Any] = {"n": size, "text": case.write_model(size).read_text(encoding="utf-8")}
    exec(TABLE["prelude"] + case.prepare, names)
    ours = {}
    if case.nnmc:
        ours["nnmc"] = time_nnmc(settings, case, size)
    if case.cpp:
        ours["C++"] = time_from_cpp(settings, case, size)
    if case.python:
        ours["Python"] = time_from_python(settings, case, size, names)
    theirs = least(partial(time_python, case.peer, names), settings)
    peer = f"{case.against}, {theirs * 1e3:,.1f} ms"
    return [
        Row(case.group, f"{case.name.format(n=size)}: {way}", f"{seconds * 1e3:,.1f} ms", peer, theirs / seconds)
        for way, seconds in ours.items()
    ]


def measure_cases(settings: Settings) -> list[Row]:
    """Time the cases in f64, or only those whose group and name match the pattern in NNM_FEATURES."""
    os.environ |= {"NNM_CACHE": "off", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    sys.path.insert(0, str(settings.nnmc.parents[1] / "python"))
    rows = []
    for case in (Case(**entry) for entry in TABLE["case"]):
        if re.search(os.environ.get("NNM_FEATURES", ""), f"{case.group} {case.name}"):
            with tempfile.TemporaryDirectory(prefix="nnm_features_") as scratch, chdir(scratch):
                rows += [row for size in case.sizes for row in case_rows(settings, case, size)]
    return rows


def compare_features(settings: Settings) -> list[Row]:
    """Time the cases in a process of their own, since they import the peers."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure_cases, settings).result()
