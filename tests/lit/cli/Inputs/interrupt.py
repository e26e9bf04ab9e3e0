"""Runs a command, presses Ctrl-C once it has printed a line, and ends with its status."""

import signal
import subprocess
import sys

PATIENCE_SECONDS = 60

with subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE, text=True) as process:
    assert process.stderr is not None
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    try:
        process.wait(PATIENCE_SECONDS)
    finally:
        process.kill()
    print(process.stderr.read())
sys.exit(process.returncode)
