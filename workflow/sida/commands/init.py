"""Make a project folder, with the demo and a config to edit."""

import argparse
import shlex
from pathlib import Path

from sida.commands.project import bundle
from sida.core.errors import InputError
from sida.core.files import atomic, together

COPIED = ("config", "resources/demo")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def run(arguments: argparse.Namespace) -> None:
    folder, root = arguments.folder, bundle()
    copies = {
        folder / path.relative_to(root): path.read_bytes()
        for part in COPIED
        for path in sorted((root / part).rglob("*"))
        if path.is_file()
    }
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists, and init overwrites nothing. Choose another folder.")
    with together():
        for path, content in copies.items():
            with atomic(path) as scratch:
                scratch.write_bytes(content)
    print(f"Run the demo with: cd {shlex.quote(str(folder))} && sida run")
    print("For your own data, edit config/config.yaml there. config/README.md lists its keys.")
