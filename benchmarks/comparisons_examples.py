"""What is measured on the gallery of examples, and the targets."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from comparisons import Settings, fastest, interleave
from simulators import ROOT, Measurement, run_plain, timed_json
from table import Row, Target

SLOWEST_SHOWN = 5
GAMES = 5000


def run_example(settings: Settings, model: Path, *options: str) -> tuple[Any, float]:
    """Run an example on one thread, and in the f64 that its pass marks are set for. Return its JSON and its time."""
    with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
        command = [settings.nnmc, "run", model, "--json", "--threads", 1, "--out", Path(scratch) / "out"]
        return timed_json([*command, *options])


def compare_examples(settings: Settings) -> list[Row]:
    """Run each example that has a control once, on one thread, and time its whole process."""
    process_s: dict[str, float] = {}
    compile_s: dict[str, float] = {}
    for model in sorted(ROOT.glob("examples/**/*.nnm")):
        if "\n# control: " not in model.read_text(encoding="utf-8"):
            continue
        result, process_s[model.stem] = run_example(settings, model)
        compile_s[model.stem] = result["compile_s"]

    hardest = max(compile_s, key=compile_s.__getitem__)
    slowest = sorted(process_s, key=process_s.__getitem__, reverse=True)[:SLOWEST_SHOWN]
    return [
        Row("examples", f"all {len(process_s)}, in f64", "", "", sum(process_s.values()), " s", Target("<", 180)),
        Row("examples", "longest time to compile", hardest, "", compile_s[hardest], " s", Target("<=", 0.5)),
        *(Row("examples", "among the slowest", name, "", process_s[name], " s") for name in slowest),
    ]


def compare_td_gammon(settings: Settings) -> list[Row]:
    """Train by self-play beside the same algorithm in C++. NNM's time also covers the 120 games of a short test."""

    def run_ours() -> Measurement:
        model = ROOT / "examples" / "reinforcement" / "td_gammon.nnm"
        result, process_s = run_example(settings, model, "--set", f"games={GAMES}", "--set", "test_games=60")
        return Measurement(result["simulate_s"], result["results"], process_s=process_s)

    runs = interleave({"nnm": run_ours, "plain": partial(run_plain, "td_gammon", GAMES)}, settings)
    ours, theirs = (GAMES / fastest(runs[side]).simulate_s for side in ("nnm", "plain"))
    measure = "games a second, over plain C++'s"
    return [Row("td_gammon", measure, f"{ours:.0f}", f"{theirs:.0f}", ours / theirs, "x", Target(">=", 0.5))]


EXAMPLE_COMPARISONS = {"examples": compare_examples, "td_gammon": compare_td_gammon}
