"""What a running agent holds and costs, as /proc tells it."""
import os
import re
from dataclasses import dataclass
from pathlib import Path

MB = 1e6


def memory(pid: int) -> tuple[float, float]:
    """Resident megabytes of a process: all, and those that it shares with no other."""
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return 0, 0
    sizes = {name: int(kb) * 1024 / MB for name, kb in re.findall(r"(\w+): +(\d+) kB", text)}
    return sizes.get("Rss", 0), sizes.get("Private_Clean", 0) + sizes.get("Private_Dirty", 0)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, and of the workers that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Usage:
    """One interval. `summed` counts twice the pages that the worker shares with the agent."""
    resting: float = 0
    distinct: float = 0
    summed: float = 0
    descriptors: int = 0

    def look_for_worker(self, pid: int) -> None:
        for worker in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            agent, (resident, own) = memory(pid)[0], memory(int(worker))
            self.distinct = max(self.distinct, agent + own)
            self.summed = max(self.summed, agent + resident)

    def look_at_rest(self, pid: int) -> None:
        self.resting = memory(pid)[0]
        self.distinct = max(self.distinct, self.resting)
        self.summed = max(self.summed, self.resting)
        self.descriptors = len(os.listdir(f"/proc/{pid}/fd"))
