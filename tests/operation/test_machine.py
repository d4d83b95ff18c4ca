"""The limits of cgroups, read from folders that are laid out as the kernel's are."""

import os

import pytest

from ml.base import memory
from ml.base.machine import Machine

MIB = 1 << 20
UNLIMITED_V1 = 9223372036854771712
OTHER_MOUNT = "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
V2_MOUNT = "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Of 64 cores, with 8 GiB available."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)

    def make(membership, mounts, groups):
        files = {
            "proc/meminfo": "MemTotal: 16777216 kB\nMemFree: 1024 kB\nMemAvailable: 8388608 kB\nHugePages_Total: 0",
            "proc/self/cgroup": membership,
            "proc/self/mountinfo": OTHER_MOUNT + mounts,
        }
        for group, own in groups.items():
            files |= {f"sys/fs/cgroup/{group}/{name}": content for name, content in own.items()}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return Machine(tmp_path)

    return make


def v2(limit="max", used=0, cached=0, cpu="max 100000", high="max"):
    # `file` also counts shared memory, which cannot be dropped.
    stat = f"anon 1\nfile {used}\nshmem {used - cached}\nactive_file {cached // 4}\ninactive_file {cached * 3 // 4}"
    return {"memory.max": limit, "memory.high": high, "memory.current": used, "memory.stat": stat, "cpu.max": cpu}


def v1_memory(limit, used, cached=0, inherited=None):
    stat = f"inactive_file 0\nhierarchical_memory_limit {inherited or limit}\ntotal_inactive_file {cached}"
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": used, "memory.stat": stat}


def v1_cpu(quota):
    return {"cpu.cfs_quota_us": quota, "cpu.cfs_period_us": 100_000}


def v1_mounts(top):
    return (
        f"31 22 0:27 {top} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        f"32 22 0:28 {top} /sys/fs/cgroup/memory ro master:9 - cgroup cgroup rw,memory\n"
        "33 22 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
    )


@pytest.mark.parametrize(
    ("path", "groups", "cores", "free"),
    [
        ("/", {"": v2()}, 64, 8192),
        ("/", {"": v2(1024 * MIB, 900 * MIB, 600 * MIB, "150000 100000")}, 2, 724),
        ("/", {"": v2(1024 * MIB, 100 * MIB, cpu="10000 100000", high=500 * MIB)}, 1, 400),
        ("/", {"": v2(99_000 * MIB, cpu="9900000 100000")}, 64, 8192),
        ("/pod/app", {"pod": v2(2048 * MIB, 2000 * MIB, cpu="150000 50000"), "pod/app": v2(1024 * MIB, MIB)}, 3, 48),
        ("/pod/app", {"pod": v2(), "pod/app": v2(64 * MIB, MIB), "pod/other": v2(MIB, cpu="1 100000")}, 64, 63),
    ],
)
def test_the_tightest_level_of_v2_counts(machine, path, groups, cores, free):
    found = machine(f"0::{path}", V2_MOUNT, groups)
    assert (found.cores(), found.free_memory()) == (cores, free * MIB)


def test_the_tightest_level_of_v1_counts(machine):
    groups = {
        "cpu,cpuacct": v1_cpu(-1),
        "cpu,cpuacct/pod": v1_cpu(400_000),
        "cpu,cpuacct/pod/app": v1_cpu(-1),
        "memory": v1_memory(UNLIMITED_V1, 9000 * MIB),
        "memory/pod": v1_memory(1024 * MIB, 1000 * MIB, 200 * MIB),
        "memory/pod/app": v1_memory(UNLIMITED_V1, 100 * MIB, inherited=1024 * MIB),
    }
    found = machine("5:memory:/pod/app\n3:cpu,cpuacct:/pod/app\n0::/", v1_mounts("/"), groups)
    assert (found.cores(), found.free_memory()) == (4, 224 * MIB)


def test_a_v1_container_sees_only_its_own_branch(machine):
    groups = {"cpu,cpuacct": v1_cpu(250_000), "memory": v1_memory(UNLIMITED_V1, 12 * MIB, inherited=512 * MIB)}
    found = machine("5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc", v1_mounts("/docker/abc"), groups)
    assert (found.cores(), found.free_memory()) == (3, 500 * MIB)


def test_a_step_is_refused_what_its_container_cannot_hold(machine, monkeypatch):
    monkeypatch.setattr(memory, "MACHINE", machine("0::/", V2_MOUNT, {"": v2(1024 * MIB, 1000 * MIB, 540 * MIB)}))
    memory.require_memory(500 * MIB, "Fitting", "Use fewer rows")
    with pytest.raises(
        memory.ShortOfMemoryError, match=r"needs about 501 MiB .* container can spare 500 MiB\. Use fewer"
    ):
        memory.require_memory(501 * MIB, "Fitting", "Use fewer rows")


def test_a_system_without_proc_has_its_cores_and_its_memory(tmp_path):
    found = Machine(tmp_path)
    assert 1 <= found.cores() <= os.cpu_count()
    assert found.free_memory() == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
