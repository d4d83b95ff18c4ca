"""Runs the speed benchmarks, and prints Markdown tables."""

import argparse
import subprocess
import sys
from pkgutil import resolve_name

from benchmarks.report import print_heading

_MODULES = {
    "serving": ("serving", "start"),
    "latency": ("explain", "busy", "first_start"),
    "trees": ("tree", "c45", "forest", "tree_shapes", "gaps"),
    "logistic": ("logistic", "logistic_shapes"),
    "additive": ("additive", "additive_serving"),
    "boosting": ("boosting", "boosted_prediction", "boosted_serving"),
    "growth": ("growth", "overhead"),
    "defaults": ("probes", "penalty", "ranges"),
    "upload": ("upload", "upload_shapes"),
    "interfaces": ("workflow", "interfaces"),
    "pressure": ("pressure",),
    "large_log": ("large_log",),
    "outcomes": ("outcomes",),
    "cluster": ("cluster",),
    "soak": ("soak",),
}
BENCHMARKS = {name: f"benchmarks.{module}:{name}" for module, names in _MODULES.items() for name in names}
_ON_REQUEST = ("pressure", "large_log", "outcomes", "cluster", "soak")

parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
parser.add_argument(
    "names", nargs="*", help=f"some of: {', '.join(BENCHMARKS)} (default: all but {', '.join(_ON_REQUEST)})"
)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {unknown.pop()}")
if arguments.alone:
    sys.exit(resolve_name(BENCHMARKS[arguments.names[0]])(arguments.rounds))
print_heading(arguments.rounds)
sys.stdout.flush()
# A process for each, so that one peer's threads and libraries are not there when another is timed.
command = [sys.executable, "-m", "benchmarks", "--alone", f"--rounds={arguments.rounds}"]
names = arguments.names or [name for name in BENCHMARKS if name not in _ON_REQUEST]
sys.exit(max(abs(subprocess.call([*command, name])) for name in names))
