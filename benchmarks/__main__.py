"""Runs the speed benchmarks, and prints a Markdown table."""

import argparse

from benchmarks import interfaces, serving, soak, training, upload, workflow
from benchmarks.report import print_heading

BENCHMARKS = {
    "tree": training.tree,
    "forest": training.forest,
    "gaps": training.gaps,
    "logistic": training.logistic,
    "serving": serving.serving,
    "upload": upload.upload,
    "interfaces": interfaces.interfaces,
    "workflow": workflow.workflow,
    "soak": soak.soak,
}

parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
parser.add_argument("names", nargs="*", help=f"some of: {', '.join(BENCHMARKS)} (default: all but soak)")
parser.add_argument("--rounds", type=int, default=5)
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {unknown.pop()}")
print_heading(arguments.rounds)
for name in arguments.names or [name for name in BENCHMARKS if name != "soak"]:
    BENCHMARKS[name](arguments.rounds)
