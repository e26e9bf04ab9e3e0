"""Usage: kill_rank.py FILE COMMAND...

Runs the command on two ranks, and kills the second once the file exists. Succeeds if the launcher then soon fails.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

awaited, *command = sys.argv[1:]
noting = ["sh", "-c", 'echo $$ >second.pid; exec "$@"', "sh"]
with subprocess.Popen(["mpirun", "-n", "1", *command, ":", "-n", "1", *noting, *command]) as launcher:
    try:
        deadline = time.monotonic() + 60
        while not Path(awaited).exists():
            assert launcher.poll() is None and time.monotonic() < deadline, "nothing was saved"
            time.sleep(0.01)
        os.kill(int(Path("second.pid").read_text()), signal.SIGKILL)
        assert launcher.wait(timeout=60) != 0
    finally:
        launcher.terminate()
