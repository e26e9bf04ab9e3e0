"""Packs the GPU workloads, built ahead of time for the CPU and for CUDA, into one file that Python runs."""

import argparse
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from gpu_check import DEVICES, WORKLOADS

ROOT = Path(__file__).resolve().parents[1]
MOST_BYTES = 50e6
# Any machine has these, and its own driver needs its own.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|gcc_s|stdc\+\+)\.so")


def libraries_of(program: Path) -> list[Path]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    return [Path(path) for path in re.findall(r"=> (/\S+)", listing) if not SYSTEM_LIBRARIES.search(path)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nnmc", required=True)
    parser.add_argument("--cpu", default="x86-64-v3", help="the oldest processor to run on")
    parser.add_argument("kit", type=Path, help="the file to make")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(arguments.kit, "w", zipfile.ZIP_DEFLATED) as kit:
        kit.write(Path(__file__).with_name("gpu_check.py"), "__main__.py")
        program = Path(scratch) / "program"
        for workload in WORKLOADS:
            settings = [word for setting in workload.settings for word in ("--set", setting)]
            for device in DEVICES:
                options = ["--device", device, "--cpu", arguments.cpu, "-o", str(program), *settings]
                subprocess.run([arguments.nnmc, "build", ROOT / workload.model, *options], check=True)
                kit.write(program, f"{workload.name}.{device}", zipfile.ZIP_LZMA)
        for library in libraries_of(program):
            kit.write(library, f"lib/{library.name}")
    size = arguments.kit.stat().st_size
    if size > MOST_BYTES:
        raise SystemExit(f"error: the kit has {size / 1e6:.0f} MB, and should have under {MOST_BYTES / 1e6:.0f}")
    print(f"{arguments.kit} has {size / 1e6:.0f} MB. On the GPU's machine: python3 {arguments.kit.name}")


if __name__ == "__main__":
    main()
