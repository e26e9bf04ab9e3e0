"""Runs the nnmc of the build tree."""

import subprocess
from pathlib import Path

from nnm import _native

NNMC = Path(_native.__file__).parents[2] / "bin" / "nnmc"


def nnmc(*arguments, status=0):
    done = subprocess.run([NNMC, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def run(folder, text, *options, name="model.nnm", out="out", status=0):
    """Return the folder of the results."""
    (folder / name).write_text(text)
    nnmc("run", folder / name, "--quiet", "--out", folder / out, *options, status=status)
    return folder / out
