"""What this process, and the programs that it ran, have used.

Snakemake's `benchmark:` samples a job every 30 s, so it misses peaks and the last CPU seconds.
"""

import os
import sys
import time


def _peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    both = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 2**10
    return unit * sum(resource.getrusage(who).ru_maxrss for who in both)


def usage(since: dict[str, float] | None = None) -> dict[str, float]:
    """`seconds` and `cpu_seconds` since an earlier reading; `peak_mib` of the process's life."""
    children = os.times().children_user + os.times().children_system
    now = {"seconds": time.perf_counter(), "cpu_seconds": time.process_time() + children}
    spent = {name: value - (since[name] if since else 0) for name, value in now.items()}
    return spent | {"peak_mib": _peak_bytes() / 2**20}
