"""Running the passes over a large matrix on a Dask cluster."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from sida.commands import options
from sida.core.errors import InputError

SLURM = "slurm"
CONNECT_SECONDS, WORKER_SECONDS = 10, 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a Dask cluster, which must see IN under the same path")
    group.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help=f"of a running one, or {SLURM} to start one (default: threads on this machine)",
    )
    group.add_argument(
        "--jobs", type=options.count, default=4, metavar="N", help=f"for {SLURM} (default: 4)"
    )


@contextmanager
def connected(arguments: argparse.Namespace) -> Iterator[None]:
    """Dask sends its work to the client that is open."""
    with ExitStack() as stack:
        if scheduler := arguments.scheduler:
            if not find_spec("dask_jobqueue" if scheduler == SLURM else "distributed"):
                raise InputError('--scheduler needs more: pip install "sida-workflow[cluster]"')
            from distributed import Client

            try:
                if scheduler == SLURM:
                    from dask_jobqueue import SLURMCluster

                    # With keys of its own, or anyone on the network could run code through it.
                    quiet = {"dashboard_address": None, "dashboard": False}
                    scheduler = SLURMCluster(security=True, scheduler_options=quiet)
                    stack.enter_context(scheduler)
                    scheduler.scale(jobs=arguments.jobs)
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
                client.wait_for_workers(1, None if arguments.scheduler == SLURM else WORKER_SECONDS)
            except (OSError, ValueError, RuntimeError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise InputError(
                    f"--scheduler {arguments.scheduler}: no cluster to work on ({cause}). Check "
                    f"the address and its workers, or for {SLURM} Dask's jobqueue.yaml."
                ) from None
        yield
