"""Usage: kill_while_saving.py FOLDER COMMAND...; kills the command once it has begun a checkpoint in the folder."""

import subprocess
import sys
import time
from pathlib import Path

with subprocess.Popen(sys.argv[2:]) as process:
    while not any(Path(sys.argv[1]).glob(".checkpoint-*.part")):
        if process.poll() is not None:
            sys.exit("the command ended by itself")
        time.sleep(0.001)
    process.kill()
