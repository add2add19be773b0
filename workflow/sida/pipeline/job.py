"""What every rule's script runs inside."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from sida.core.errors import InputError
from sida.pipeline.usage import Usage


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Keep to the rule's threads and send output to its log, which ends with what the job used.

    A refusal also reaches the terminal, bare.
    """
    terminal, start = sys.stderr, Usage.now()
    if numba := sys.modules.get("numba"):  # neither Snakemake nor threadpoolctl limits its pool
        numba.set_num_threads(min(snakemake.threads, numba.config.NUMBA_NUM_THREADS))
    with (
        Path(snakemake.log[0]).open("w", encoding="utf-8", buffering=1) as file,
        redirect_stdout(file),
        redirect_stderr(file),
        threadpool_limits(snakemake.threads),
    ):
        try:
            yield
        except InputError as error:
            for stream in (file, terminal):
                print(f"sida: {error}", file=stream)
            raise SystemExit(1) from None
        except Exception:
            traceback.print_exc()
            raise
        used, asked = Usage.now().since(start), snakemake.resources
        print(
            f"\nUsed {used.seconds:.1f} s, {used.cpu_seconds:.1f} CPU s and "
            f"{used.peak_mib:.0f} MiB. Asked for {asked.runtime} min, {snakemake.threads} "
            f"thread(s) and {asked.mem_mb} MB."
        )
