"""The cores and the memory that this process can have: the machine's, or less under Linux's cgroups v1 and v2."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


class Machine:
    """`root` holds `proc` and the cgroups' mounts. A limit binds everything below it, so each level is read."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._memory_groups = list(self._groups("memory"))
        # Read once, since pools of threads keep their size.
        self._quota = min(map(_cpu_quota, self._groups("cpu")), default=math.inf)

    def cores(self) -> int:
        """Part of a core counts as one."""
        visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return math.ceil(min(visible, self._quota))

    def free_memory(self) -> float:
        """The bytes that can be taken without swapping. Cached files count as free, since the kernel drops them."""
        kilobytes = _figures(self._root / "proc/meminfo").get("MemAvailable:")
        # Only Linux says what is available.
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if kilobytes is None else kilobytes * 1024
        return min([free, *map(_free_in_group, self._memory_groups)])

    def memory_of(self, pid: int) -> int:
        """The bytes that a process holds, without mapped files; 0 where the system does not say."""
        pages = _read(self._root / f"proc/{pid}/statm").split()
        return (int(pages[1]) - int(pages[2])) * os.sysconf("SC_PAGE_SIZE") if pages else 0

    def _groups(self, controller: str) -> Iterator[Path]:
        """The folder of this process's group, and of each one above it that is mounted."""
        paths: dict[str, PurePosixPath] = {}
        for line in _read(self._root / "proc/self/cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            paths |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
        # A controller that no v1 hierarchy has belongs to v2, whose line names none.
        in_v1, own = controller in paths, paths.get(controller) or paths.get("")
        for line in _read(self._root / "proc/self/mountinfo").splitlines():
            fields = line.split(" ")
            top, mount_point, kind, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
            serves = kind == "cgroup" and controller in options if in_v1 else kind == "cgroup2"
            # A container may be shown only its own branch.
            if serves and own and own.is_relative_to(top):
                below = own.relative_to(top)
                yield from (self._root / mount_point.lstrip("/") / level for level in (below, *below.parents))


def _cpu_quota(group: Path) -> float:
    """In cores. No quota is `max` in v2, and -1 in v1."""
    in_v2 = _read(group / "cpu.max").split()
    quota, period = in_v2 or (_read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us"))
    return int(quota) / int(period) if quota.isdigit() else math.inf


def _free_in_group(group: Path) -> float:
    if used := _read(group / "memory.current"):
        # Past `high` nothing is killed, but the whole group is slowed to a crawl.
        limits = [int(limit) for name in ("memory.max", "memory.high") if (limit := _read(group / name)).isdigit()]
        if not limits:
            return math.inf
        stat = _figures(group / "memory.stat")
        cached = sum(stat.get(name, 0) for name in ("active_file", "inactive_file", "slab_reclaimable"))
        return min(limits) - int(used) + cached
    if used := _read(group / "memory.usage_in_bytes"):
        stat = _figures(group / "memory.stat")
        cached = sum(stat.get(name, 0) for name in ("total_active_file", "total_inactive_file"))
        # This limit also takes in the groups above that are not mounted.
        return stat.get("hierarchical_memory_limit", int(_read(group / "memory.limit_in_bytes"))) - int(used) + cached
    return math.inf


def _figures(file: Path) -> dict[str, int]:
    """Of a file whose lines each begin with a name and a number."""
    return {name: int(number) for name, number, *_ in map(str.split, _read(file).splitlines())}


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""


MACHINE = Machine()
