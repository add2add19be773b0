"""What this process, and the programs that it ran, have used.

Snakemake's `benchmark:` samples a job every 30 s, so it misses peaks and the last CPU seconds.
"""

import resource
import sys
import time

RSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


def usage(since: dict[str, float] | None = None) -> dict[str, float]:
    """`seconds` and `cpu_seconds` since an earlier reading; `peak_mib` of the process's life."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu = sum(used.ru_utime + used.ru_stime for used in both)
    now = {"seconds": time.perf_counter(), "cpu_seconds": cpu}
    spent = {name: value - (since[name] if since else 0) for name, value in now.items()}
    return spent | {"peak_mib": sum(used.ru_maxrss for used in both) / RSS_PER_MIB}
