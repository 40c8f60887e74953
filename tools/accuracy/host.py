"""What the measurements need from the machine."""
import os
from pathlib import Path


def use_separate_cores() -> int:
    """Keep this process and its children to one CPU of each core, and return how many that is.

    The two threads of a core share their caches, so they do not fight over lines.
    """
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text(), cpu)
    os.sched_setaffinity(0, cores.values())
    return len(cores)


def cgroup_root() -> Path:
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind = line.split()[:3]
        if kind == "cgroup2":
            return Path(folder)
    raise RuntimeError("cgroup v2 is not mounted")
