"""Run the workflow on the project in this folder. All options go to Snakemake."""

import argparse
import fcntl
import os
import sys
from pathlib import Path

from sida.commands.project import bundle
from sida.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("options", nargs="*", metavar="OPTION")


def _lock(folder: Path) -> None:
    """Unlike Snakemake's lock, this one ends with the process, so a killed run can be resumed."""
    (folder / ".snakemake").mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / ".snakemake" / "sida.lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(f"{folder.resolve()}: another run is going on. Let it finish.") from None
    os.set_inheritable(descriptor, True)


def run(arguments: argparse.Namespace) -> None:
    known = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    known.add_argument("-d", "--directory", type=Path, default=Path())
    known.add_argument("--configfile", "--configfiles")
    known.add_argument("--profile")
    known.add_argument("-h", "--help", action="store_true")
    given = known.parse_known_args(arguments.options)[0]
    if not given.help:
        if not (given.configfile or (given.directory / "config/config.yaml").exists()):
            raise InputError(
                f"{given.directory.resolve()} has no config/config.yaml. "
                "Make a project with sida init DIR, or give --configfile."
            )
        _lock(given.directory)
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(bundle() / "workflow/Snakefile"),
    ]
    cores = [] if given.profile else ["--cores", "all"]
    defaults = [*cores, "--rerun-incomplete", "--nolock"]
    os.execv(sys.executable, [*command, *defaults, *arguments.options])
