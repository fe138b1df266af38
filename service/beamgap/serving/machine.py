"""What this process may really use: a container's limits count as well as the machine's size."""

import math
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def usable_cpus(cgroup: Path = CGROUP) -> int:
    process = psutil.Process()
    count = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    count = min(count, psutil.cpu_count(logical=False) or count)  # A core's second thread adds no arithmetic.
    quota = _numbers(cgroup / "cpu.max") or _numbers(cgroup / "cpu/cpu.cfs_quota_us", cgroup / "cpu/cpu.cfs_period_us")
    return max(1, min(count, math.floor(quota[0] / quota[1]))) if len(quota) == 2 else count


def free_memory(cgroup: Path = CGROUP) -> int:
    """The bytes that this process may grow by."""
    limit = min(
        [psutil.virtual_memory().total, *_numbers(cgroup / "memory.max", cgroup / "memory/memory.limit_in_bytes")]
    )
    return max(0, int(limit - psutil.Process().memory_info().rss))


def _numbers(*files: Path) -> list[int]:
    """Both versions of cgroups write "no limit" as something other than digits."""
    return [int(word) for file in files if file.exists() for word in file.read_text().split() if word.isdigit()]
