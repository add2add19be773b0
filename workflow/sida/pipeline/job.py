"""What every rule's script runs inside."""

import gc
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from sida.core.errors import InputError, explain
from sida.core.parallel import using
from sida.core.usage import usage


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Keep to the rule's threads and send output to its log, which ends with what the job used.

    A refusal also reaches the terminal, bare.
    """
    gc.freeze()  # or the libraries' objects are searched for cycles, as the job runs and as it ends
    terminal, start = sys.stderr, usage()
    if numba := sys.modules.get("numba"):  # neither Snakemake nor threadpoolctl limits its pool
        numba.set_num_threads(min(snakemake.threads, numba.config.NUMBA_NUM_THREADS))
    with (
        Path(snakemake.log[0]).open("w", encoding="utf-8", buffering=1) as file,
        redirect_stdout(file),
        redirect_stderr(file),
        using(snakemake.threads),
    ):
        try:
            yield
        except (InputError, OSError) as error:
            for stream in (terminal, file):
                print(explain(error), file=stream)
            raise SystemExit(1) from None
        except Exception:
            traceback.print_exc()
            raise
        used, asked = usage(start), snakemake.resources
        print(
            "\nUsed {seconds:.1f} s, {cpu_seconds:.1f} CPU s and {peak_mib:.0f} MiB.".format(
                **used
            ),
            f"Asked for {asked.runtime} min, {snakemake.threads} thread(s) and {asked.mem_mb} MB.",
        )
