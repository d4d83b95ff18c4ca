"""Additive models beside InterpretML's EBM, scorecards beside optbinning, and how many test rows intervals hold.

The folder holds NAME.train.csv.gz, NAME.test.csv.gz and peers.json, with each table's target and task and, under
`loss`, EBM's test loss. That takes minutes a table, so EBM is run only on those that --race names.
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

from benchmarks.splits import Split, start_table


def losses(splits: dict[str, Split], entries: dict[str, Any]) -> dict[str, int]:
    """Gives each table's number of classes."""
    start_table("Table", "`additive`", "EBM", "Ratio", "Pairs", "Fit")
    ratios, classes = [], {}
    for name, split in splits.items():
        trained, theirs = split.ours("additive"), entries[name]["loss"]["ebm"]
        classes[name] = len(trained.model.classes)
        ours = split.scores(trained)["log_loss" if classes[name] else "rmse"]
        ratios.append(ours / theirs)
        pairs, seconds = trained.facts.extent["pairs"], trained.fit_seconds
        print(f"| {name} | {ours:.5g} | {theirs:.5g} | {ratios[-1]:.3f} | {pairs} | {seconds:.2f} s |", flush=True)
    print(f"| **geometric mean** | | | {geometric_mean(ratios):.3f} | | |")
    return classes


def race(splits: dict[str, Split]) -> None:
    start_table("Table", "`additive`", "EBM", "Ratio", "EBM's loss")
    for name, split in splits.items():
        ours, theirs = median(split.ours("additive").fit_seconds for _ in range(3)), split.peer("ebm")
        seconds = theirs["seconds"]
        print(f"| {name} | {ours:.2f} s | {seconds:.1f} s | {seconds / ours:.0f}x | {theirs['loss']:.5g} |", flush=True)


def scorecards(splits: dict[str, Split]) -> None:
    start_table("AUC", "`scorecard`", "optbinning")
    scores = []
    for name, split in splits.items():
        scores.append((split.scores(split.ours("scorecard"))["auc"], split.peer("optbinning")["auc"]))
        print("| {} | {:.4f} | {:.4f} |".format(name, *scores[-1]), flush=True)
    print("| **mean** | {:.4f} | {:.4f} |".format(*map(mean, zip(*scores, strict=True))))


def intervals(splits: dict[str, Split]) -> None:
    start_table("Table", "In the 90% interval", "Test rows")
    for name, split in splits.items():
        print("| {} | {:.1%} | {:,} |".format(name, *split.coverage(0.9)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.readable", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--race", nargs="*", default=[], metavar="TABLE")
    arguments = parser.parse_args()
    entries = json.loads((arguments.folder / "peers.json").read_text())
    splits = {name: Split(arguments.folder, name, entry) for name, entry in entries.items()}
    classes = losses(splits, entries)
    intervals({name: split for name, split in splits.items() if not classes[name]})
    scorecards({name: split for name, split in splits.items() if classes[name] == 2})
    race({name: splits[name] for name in arguments.race})


if __name__ == "__main__":
    main()
