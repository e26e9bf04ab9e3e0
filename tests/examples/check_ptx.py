"""Assembles the PTX of every example with NVIDIA's ptxas, which needs no GPU.

Usage: check_ptx.py NNMC
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77
# Only these may be refused: what is in the file, and what the refusal then names.
REFUSALS = {"update async": "`update async`", "learn ": "`learn`", "copies ": "`copies`", "save ": "`save`"}


def fault_of(nnmc, ptxas, example):
    emitted = subprocess.run([nnmc, "emit", "--stage", "ptx", example], capture_output=True, text=True)
    if emitted.returncode != 0:
        text = example.read_text(encoding="utf-8")
        is_expected = any(word in text and named in emitted.stderr for word, named in REFUSALS.items())
        return None if is_expected and "[not-on-gpu]" in emitted.stderr else emitted.stderr
    command = [ptxas, "--gpu-name", "sm_90", "-O0", "--warning-as-error", "-o", os.devnull, "/dev/stdin"]
    assembled = subprocess.run(command, input=emitted.stdout, capture_output=True, text=True)
    return None if assembled.returncode == 0 and ".entry" in emitted.stdout else f"{example}: {assembled.stderr}"


def main(nnmc):
    from_pip = Path(sysconfig.get_path("purelib")) / "nvidia" / "cuda_nvcc" / "bin"
    ptxas = shutil.which("ptxas", path=from_pip) or shutil.which("ptxas")
    if ptxas is None:
        print("There is no ptxas; `./dev test` installs it.")
        sys.exit(SKIPPED)
    # The models in examples/embedding need their hosts, and the classifiers a data set that the tests do not install.
    examples = [path for path in sorted(ROOT.glob("examples/**/*.nnm")) if "embedding" not in path.parts]
    examples = [path for path in examples if "/usr/share/datasets/" not in path.read_text(encoding="utf-8")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [fault for fault in pool.map(lambda example: fault_of(nnmc, ptxas, example), examples) if fault]
    print(*faults, f"{len(examples) - len(faults)} of {len(examples)} were assembled or rightly refused.", sep="\n")
    sys.exit(bool(faults) or not examples)


if __name__ == "__main__":
    main(*sys.argv[1:])
