"""Interleaved runs, and their ratios. A shared machine's speed drifts, so only figures from one round are compared."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

US = "melonserve"
Measure = Callable[[], float]


def print_heading(rounds: int) -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    print(f"{os.cpu_count()} cores of {cpu}, Python {platform.python_version()}, medians of {rounds} rounds\n")
    print("| Work | Melonserve | Fastest peer | Ratio (range) | Target |\n|---|---|---|---|---|")


def race(work: str, contenders: Mapping[str, Measure], rounds: int, target: float, unit: str = "s") -> None:
    """Each contender measures itself, in seconds or else as a rate. Prints one row of the table."""
    figures: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            # Lets the threads of the one before stop spinning.
            time.sleep(0.3)
            figures[name].append(measure())
    ours = figures.pop(US)
    best = (min if unit == "s" else max)(figures, key=lambda name: statistics.median(figures[name]))
    ratios = [theirs / us if unit == "s" else us / theirs for us, theirs in zip(ours, figures[best], strict=True)]
    ratio = statistics.median(ratios)

    def shown(values: list[float]) -> str:
        return f"{statistics.median(values):.3g} s" if unit == "s" else f"{statistics.median(values):,.0f} {unit}"

    spread = f"{ratio:.1f}x ({min(ratios):.1f}–{max(ratios):.1f})"
    verdict = f"{target:g}x" + ("" if ratio >= target else ", **missed**")
    print(f"| {work} | {shown(ours)} | {best}: {shown(figures[best])} | {spread} | {verdict} |", flush=True)


def at_most(cost: float, most: float) -> str:
    return f"at most {most:g}x" + ("" if cost <= most else ", **missed**")


def timed(work: Callable[[], object]) -> Measure:
    def measure() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return measure
