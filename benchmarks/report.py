"""Interleaved runs, and their ratios. A shared machine's speed drifts, so only figures from one round are compared."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

US = "melonserve"
Measure = Callable[[], float]
Figures = dict[str, list[float]]


def print_heading(rounds: int) -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    print(f"{os.cpu_count()} cores of {cpu}, Python {platform.python_version()}, medians of {rounds} rounds\n")
    print("| Work | Melonserve | Beside | Ratio (range) | Target |\n|---|---|---|---|---|")


def show_row(*cells: str) -> None:
    print("|", " | ".join([*cells, *[""] * (5 - len(cells))]), "|", flush=True)


def shown(value: float, unit: str = "s") -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def figures_of(contenders: Mapping[str, Measure], rounds: int) -> Figures:
    """Each contender measures itself."""
    figures: Figures = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            # Lets the threads of the one before stop spinning.
            time.sleep(0.3)
            figures[name].append(measure())
    return figures


def show_race(work: str, ours: list[float], peers: Figures, target: float, unit: str = "s") -> None:
    """Against the best of the peers. More is better only for a rate."""
    is_rate = unit.endswith("/s")
    best = (max if is_rate else min)(peers, key=lambda name: median(peers[name]))
    ratios = [us / theirs if is_rate else theirs / us for us, theirs in zip(ours, peers[best], strict=True)]
    verdict = f"{target:g}x" + ("" if median(ratios) >= target else ", **missed**")
    show_row(work, shown(median(ours), unit), f"{best}: {shown(median(peers[best]), unit)}", _spread(ratios), verdict)


def show_cost(work: str, ours: list[float], beside: str, base: list[float], most: float, unit: str = "s") -> None:
    ratios = [us / theirs for us, theirs in zip(ours, base, strict=True)]
    verdict = f"at most {most:g}x" + ("" if median(ratios) <= most else ", **missed**")
    show_row(
        work, shown(median(ours), unit), f"{beside}: {shown(median(base), unit)}", f"costs {_spread(ratios)}", verdict
    )


def _spread(ratios: list[float]) -> str:
    digits = 2 if median(ratios) < 2.05 else 1
    return f"{median(ratios):.{digits}f}x" + f" ({min(ratios):.{digits}f}–{max(ratios):.{digits}f})" * (len(ratios) > 1)


def race(work: str, contenders: Mapping[str, Measure], rounds: int, target: float, unit: str = "s") -> None:
    figures = figures_of(contenders, rounds)
    show_race(work, figures.pop(US), figures, target, unit)


def timed(work: Callable[[], object]) -> Measure:
    def measure() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return measure
