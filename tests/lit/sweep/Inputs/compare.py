"""Runs a sweep and then each of its points alone, and fails unless they agree in every digit.

Usage: compare.py FOLDER COMMAND... -- SWEEP...
"""

import json
import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1])
split = sys.argv.index("--")
command = [*sys.argv[2:split], "--json", "--overwrite", "--out"]


def run(out, options):
    done = subprocess.run([*command, out, *options], capture_output=True, text=True, check=False)
    assert "warning" not in done.stderr, done.stderr
    return json.loads(done.stdout)


points = run(folder / "sweep", ["--threads=3", *(f"--sweep={axis}" for axis in sys.argv[split + 1 :])])["points"]
for point in points:
    options = [f"--{given}" if given.startswith("seed=") else f"--set={given}" for given in point["sweep"]]
    alone = run(folder / "alone", ["--threads=1", *options])
    assert point.get("errors") == alone.get("errors"), (point, alone)
    if "results" not in alone:
        continue
    for key in ("results", "units", "neurons", "synapses", "spikes", "model_s"):
        assert point[key] == alone[key], (key, point, alone)
    names = json.loads((folder / "alone" / "run.json").read_text())["files"]
    assert [Path(file).name for file in point["files"]] == names
    for file, name in zip(point["files"], names, strict=True):
        assert (folder / "sweep" / file).read_bytes() == (folder / "alone" / name).read_bytes(), file
different = {json.dumps(point["results"]) for point in points if point["status"] == "complete"}
print(f"{len(points)} points, {len(different)} different results")
