"""Runs each example that has a `# control:` line. It must pass, and fail an assertion under its control.
The gallery must list it.

Usage: check_examples.py NNMC [NAME...], where a name is an example's or its folder's.
NNM_EXAMPLE_SEEDS=5 tries the seeds 1 to 5.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONTROL = re.compile(r"^# control: (\S+)", re.MULTILINE)
LINK = re.compile(r"\]\(\.\./(examples/\S+\.nnm)\)")


def fault_of(nnmc, example, seed, control):
    """Run an example once. Return what is wrong with the outcome, or None."""
    options = ["--seed", str(seed), *(["--set", control] if control else [])]
    with tempfile.TemporaryDirectory(prefix="nnm_example_") as scratch:
        command = [nnmc, "run", example, *options, "--threads", "1", "--json", "--out", Path(scratch) / "out"]
        run = subprocess.run(command, capture_output=True, text=True)
    if control:
        right = run.returncode == 3 and [e["kind"] for e in json.loads(run.stdout)["errors"]] == ["assertion-failed"]
    else:
        right = run.returncode == 0
    if right:
        return None
    wanted = "fail an assertion" if control else "pass"
    called = " ".join([str(example.relative_to(ROOT)), *options])
    return f"{called} should {wanted}, but ended with status {run.returncode}\n{run.stdout}{run.stderr}"


def main(nnmc, *names):
    found = {path: CONTROL.findall(path.read_text(encoding="utf-8")) for path in sorted(ROOT.glob("examples/**/*.nnm"))}
    examples = {path: controls for path, controls in found.items() if controls}
    listed = {ROOT / path for path in LINK.findall((ROOT / "docs" / "examples.md").read_text(encoding="utf-8"))}
    if unmatched := ", ".join(map(str, sorted(examples.keys() ^ listed))):
        sys.exit(f"error: docs/examples.md should list just the examples that have a control, but differs: {unmatched}")

    cases = [
        (example, seed, control)
        for example, controls in examples.items()
        if not names or {example.stem, example.parent.name} & {*names}
        for seed in range(1, int(os.environ.get("NNM_EXAMPLE_SEEDS", "1")) + 1)
        for control in [None, *controls]
    ]
    if not cases:
        sys.exit("error: there is nothing to run")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [fault for fault in pool.map(lambda case: fault_of(nnmc, *case), cases) if fault]
    print(*faults, f"{len(cases) - len(faults)} of {len(cases)} runs ended as they should.", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
