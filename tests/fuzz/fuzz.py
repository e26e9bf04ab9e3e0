"""Runs libFuzzer on each target in turn, for its time or, but for `nnm`, until it finds a fault."""

import argparse
import hashlib
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import seeds

# Each target's program, and the most bytes in an input.
TARGETS = {
    "npy": ("arrays", 1024),
    "idx": ("arrays", 1024),
    "csv": ("arrays", 1024),
    "swc": ("swc", 2048),
    "nmodl": ("nmodl", 4096),
    "nnm": ("nnm", 4096),
    "checkpoint": ("checkpoint", 16384),
}
TIMED_OUT = 70


def hangs(nnmc, model, folder):
    """The sanitizers slow the compiler so much that a large model times out, so the usual build is the judge."""
    try:
        subprocess.run([nnmc, "check", model], cwd=folder, capture_output=True, timeout=30, check=False)
    except subprocess.TimeoutExpired:
        return True
    return False


def prepare(target, nnmc, folder):
    """An earlier run's findings join the corpus, so they are found again unless they were mended."""
    for part in ["corpus", "files", "findings"]:
        (folder / part).mkdir(parents=True, exist_ok=True)
    for finding in list((folder / "findings").iterdir()):
        finding.rename(folder / "corpus" / finding.name)
    for seed in seeds.make(target, nnmc, folder / "files"):
        (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in seeds.words(target))
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words), encoding="utf-8")


def fuzz(target, seconds, build, nnmc):
    program, most_bytes = TARGETS[target]
    subprocess.run(["cmake", "--build", build, "--target", f"fuzz_{program}"], check=True)
    folder = build / "targets" / target
    prepare(target, nnmc, folder)
    command = [build / "bin" / f"fuzz_{program}", folder / "corpus", f"-dict={folder}/words", f"-max_len={most_bytes}"]
    command += [f"-artifact_prefix={folder}/findings/", f"-max_total_time={seconds}", "-malloc_limit_mb=512"]
    command += ["-print_funcs=0"]
    command += ["-fork=1", "-ignore_crashes=1", "-timeout=5"] if target == "nnm" else ["-timeout=30"]
    # After more changes at once, little source text still parses.
    command += ["-mutate_depth=2"] if target in ("nnm", "nmodl") else []
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "NNM_FUZZ_TARGET": target}
    start = time.monotonic()
    with (folder / "log").open("wb") as log:
        status = subprocess.run(command, cwd=folder / "files", env=environment, stderr=log, check=False).returncode
    used = time.monotonic() - start
    if target == "nnm":
        for model in list((folder / "findings").glob("*")):
            if model.name.startswith(("timeout-", "slow-unit-")) and not hangs(nnmc, model, folder / "files"):
                model.unlink()
        # With `-fork`, libFuzzer goes on after a finding, but still exits with its last job's status.
        status = 0 if status == TIMED_OUT else status
    is_clean = status == 0 and not any((folder / "findings").iterdir())
    lines = (folder / "log").read_text(encoding="utf-8", errors="replace")
    runs, edges = (re.findall(r"(?m)^#(\d+)\b.* cov: (\d+)", lines) or [(0, 0)])[-1]
    outcome = "nothing found" if is_clean else f"FOUND A FAULT: see {folder}/log and {folder}/findings"
    print(f"{target}: {used:.0f} s, {int(runs):,} inputs, {int(edges):,} edges, {outcome}", flush=True)
    return is_clean


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("target", nargs="?", default="all", choices=["all", *TARGETS])
    parser.add_argument("seconds", nargs="?", default=600, type=int, help="for each target")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--nnmc", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    # The compiler gives its recursive stages a deep stack, and the sanitizers make each frame larger.
    resource.setrlimit(resource.RLIMIT_STACK, (256 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    targets = TARGETS if options.target == "all" else [options.target]
    results = [fuzz(target, options.seconds, options.build, options.nnmc) for target in targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
