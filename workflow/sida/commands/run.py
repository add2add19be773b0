"""Run the workflow on the project in this folder."""

import argparse
import fcntl
import os
import sys
from pathlib import Path

from sida.commands.project import bundle
from sida.core.errors import InputError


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


def lock(folder: Path) -> None:
    """Unlike Snakemake's lock, this one ends with the process, so a killed run can be resumed."""
    (folder / ".snakemake").mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / ".snakemake" / "sida.lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(f"{folder.resolve()}: another run is going on. Let it finish.") from None
    os.set_inheritable(descriptor, True)


def snakemake(*options: str) -> list[str]:
    workflow = ["--snakefile", str(bundle() / "workflow/Snakefile")]
    return [
        sys.executable,
        "-m",
        "snakemake",
        *workflow,
        "--rerun-incomplete",
        "--nolock",
        *options,
    ]


def run(arguments: argparse.Namespace) -> None:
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
    lock(given.directory)
    cores = [] if given.profile else ["--cores", "all"]
    os.execv(sys.executable, snakemake(*cores, *arguments.options))
