"""What a process holds, read from Linux's /proc."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36
MIN_SAMPLES = 8


class Sample(NamedTuple):
    rss_kb: int
    #: The part of `rss_kb` that is not mapped from files, which the kernel drops as it likes.
    heap_kb: int
    descriptors: int
    threads: int


#: How far a median may rise: the allocator, the connection pool and the thread pool all keep some slack.
ALLOWED_GROWTH = {"heap_kb": 2048, "descriptors": 2, "threads": 2}


def sample(pid: int) -> Sample:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    rss, heap, threads = (int(status[name].split()[0]) for name in ("VmRSS", "RssAnon", "Threads"))
    return Sample(rss, heap, len(os.listdir(f"/proc/{pid}/fd")), threads)


def medians(samples: list[Sample]) -> dict[str, tuple[float, float]]:
    """Each measure in the second quarter of the run and in the last. The first quarter warms up."""
    quarter = len(samples) // 4
    return {
        name: (median(values[quarter : 2 * quarter]), median(values[-quarter:]))
        for name, values in zip(Sample._fields, zip(*samples))
    }


def adopt_orphans() -> None:
    """Keeps a process among our descendants when its parent ends."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def descendants(omp: int) -> dict[int, str]:
    """The names of all processes below this one, except `omp`. Its zombies count; the orphans that ended are reaped."""
    children: dict[int, dict[int, str]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
            state, parent = rest.split()[:2]
            if state == "Z" and int(parent) == os.getpid() and pid != omp:
                os.waitpid(pid, 0)
            else:
                children.setdefault(int(parent), {})[pid] = name

    def below(parent: int) -> dict[int, str]:
        direct = children.get(parent, {})
        return direct | {pid: name for child in direct for pid, name in below(child).items()}

    return {pid: name for pid, name in below(os.getpid()).items() if pid != omp}
