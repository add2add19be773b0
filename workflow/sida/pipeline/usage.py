"""What this process has used so far."""

import resource
import sys
import time
from typing import NamedTuple

BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float

    @classmethod
    def now(cls) -> "Usage":
        """The programs that this process has run count too."""
        both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        return cls(
            time.perf_counter(),
            sum(usage.ru_utime + usage.ru_stime for usage in both),
            sum(usage.ru_maxrss for usage in both) * BYTES_PER_RSS_UNIT / 2**20,
        )

    def since(self, start: "Usage") -> "Usage":
        """The peak stays that of the process's whole life."""
        return self._replace(
            seconds=self.seconds - start.seconds, cpu_seconds=self.cpu_seconds - start.cpu_seconds
        )
