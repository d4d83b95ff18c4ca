"""Running other programs."""

import subprocess
import sys


def run(*command, cwd=None):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    return run(sys.executable, "-m", "uv", "--quiet", *arguments)
