"""What this process may really use: the limits of its cgroup count as well as the machine's size."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_MOUNT, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cpus(mount: Path = _MOUNT, membership: Path = _MEMBERSHIP) -> int:
    process = psutil.Process()
    count = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    count = min(count, psutil.cpu_count(logical=False) or count)  # A core's second thread adds no arithmetic.
    for group in _groups("cpu", mount, membership):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if len(quota) == 2:
            count = max(1, min(count, quota[0] // quota[1]))
    return count


def free_memory(mount: Path = _MOUNT, membership: Path = _MEMBERSHIP) -> int:
    """The bytes that this process may grow by."""
    groups = _groups("memory", mount, membership)
    files = (group / name for group in groups for name in ("memory.max", "memory.high", "memory.limit_in_bytes"))
    limit = min([psutil.virtual_memory().total, *_numbers(*files)])
    return max(0, int(limit - psutil.Process().memory_info().rss))


def _groups(controller: str, mount: Path, membership: Path) -> Iterator[Path]:
    """The process's cgroup and all above it, since each one's limit binds. systemd and Slurm set theirs deep down."""
    yield from (mount, mount / controller)  # In a container, its own group is mounted at the top.
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2 names none.
            own = PurePosixPath(path.lstrip("/"))
            yield from (mount / (controllers and controller) / group for group in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """Both versions of cgroups write "no limit" as something other than digits."""
    return [int(word) for file in files if file.exists() for word in file.read_text().split() if word.isdigit()]
