"""Starts the command line.

An installation for CmdStan's clients starts it many times for each fit. It runs this
file as a script, which loads only the compiled module, and so doesn't wait for NumPy.
"""

import os
import signal
import sys


def run(module: str) -> None:
    """Runs the command line of the compiled module, which goes by this name, and exits."""
    # The command handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    launcher = [sys.executable, "-I", "-S", os.path.abspath(__file__)]
    compiled = __import__(module, fromlist=["command_line"])
    sys.exit(compiled.command_line(["ergode", *sys.argv[1:]], launcher))


if __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    run("_ergode")
