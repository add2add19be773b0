"""Run the workflow on the project in this folder."""

import argparse
import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

from sida.commands.project import bundle
from sida.core.errors import InputError
from sida.core.files import write_text
from sida.core.messages import door

RUNNING = ".snakemake/sida.pid"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="FILE", help="make only these (default: all)")
    parser.add_argument(
        "-d", "--directory", metavar="DIR", help="the project (default: this folder)"
    )
    parser.add_argument("--configfile", metavar="FILE", help="default: config/config.yaml")
    parser.add_argument(
        "--config", metavar="KEY=VALUE", help="such as only=NAME, for one collection"
    )
    parser.add_argument("-c", "--cores", metavar="N", help="default: all")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list the jobs, and run none")
    parser.add_argument("--use-conda", action="store_true", help="run each job in its conda env")
    parser.add_argument("--profile", metavar="DIR", help="such as config/profiles/slurm")
    parser.epilog = "Any other option goes to Snakemake too: see snakemake --help."


def is_locked(folder: Path) -> bool:
    """By Snakemake. The lock of a run that sida started here, and that was killed, is lifted."""
    import psutil

    note, locks = folder / RUNNING, folder / ".snakemake/locks"
    host, _, process = (
        note.read_text(encoding="utf-8").partition(" ") if note.exists() else ("", "", "")
    )
    if host == socket.gethostname() and process and not psutil.pid_exists(int(process)):
        shutil.rmtree(locks, ignore_errors=True)
        note.unlink()
    return any(locks.glob("*"))


def snakemake(folder: Path, *options: str) -> int:
    """Run the workflow in this process, and give its exit status."""
    from snakemake.cli import main

    with ExitStack() as stack, door("sheet"):
        if not is_locked(folder):
            write_text(folder / RUNNING, f"{socket.gethostname()} {os.getpid()}")
            stack.callback((folder / RUNNING).absolute().unlink, missing_ok=True)
        try:
            main(
                [
                    "--snakefile",
                    str(bundle() / "workflow/Snakefile"),
                    "--rerun-incomplete",
                    *options,
                ]
            )
        except SystemExit as ended:
            return int(ended.code or 0)
    return 0


def run(arguments: argparse.Namespace) -> int:
    known = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    known.add_argument("-d", "--directory", type=Path, default=Path())
    known.add_argument("--configfile", "--configfiles")
    known.add_argument("--profile")
    given = known.parse_known_args(arguments.options)[0]
    if not (given.configfile or (given.directory / "config/config.yaml").exists()):
        raise InputError(
            f"{given.directory.resolve()} has no config/config.yaml. "
            "Make a project with sida init DIR, or give --configfile."
        )
    cores = [] if given.profile else ["--cores", "all"]
    return snakemake(given.directory, *cores, *arguments.options)
