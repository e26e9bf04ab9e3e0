"""What is measured on the gallery of examples, and the targets."""

import tempfile
from pathlib import Path

from comparisons import Settings
from simulators import ROOT, timed_json
from table import Row, Target

SLOWEST_SHOWN = 5


def compare_examples(settings: Settings) -> list[Row]:
    """Run each example that has a control once, on one thread, and time its whole process."""
    process_s: dict[str, float] = {}
    compile_s: dict[str, float] = {}
    for model in sorted(ROOT.glob("examples/**/*.nnm")):
        if "\n# control: " not in model.read_text(encoding="utf-8"):
            continue
        # The pass marks are set for f64, whatever precision the other workloads use.
        with tempfile.TemporaryDirectory(prefix="nnm_bench_") as scratch:
            command = [settings.nnmc, "run", model, "--json", "--threads", 1, "--out", Path(scratch) / "out"]
            result, process_s[model.stem] = timed_json(command)
        compile_s[model.stem] = result["compile_s"]

    hardest = max(compile_s, key=compile_s.__getitem__)
    slowest = sorted(process_s, key=process_s.__getitem__, reverse=True)[:SLOWEST_SHOWN]
    return [
        Row("examples", f"all {len(process_s)}, in f64", "", "", sum(process_s.values()), " s", Target("<", 180)),
        Row("examples", "longest time to compile", hardest, "", compile_s[hardest], " s", Target("<=", 0.5)),
        *(Row("examples", "among the slowest", name, "", process_s[name], " s") for name in slowest),
    ]
