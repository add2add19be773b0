"""Refusing, before any work, an output that cannot or must not be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from sida.core.errors import InputError


def check_writable(output: Path, folder: bool = False) -> None:
    target = Path(os.path.realpath(output))
    holder = next(path for path in (target, *target.parents)[not folder :] if os.path.lexists(path))
    if not holder.is_dir():
        raise InputError(f"{output}: {holder.name} is a file, not a folder. Choose another place.")
    if not folder and target.exists() and not target.is_file():
        raise InputError(f"{output}: is a folder or a device. Give a file name.")
    protected = not folder and target.exists() and not target.stat().st_mode & 0o222
    if protected or not os.access(holder, os.W_OK | os.X_OK):
        raise InputError(f"{output}: is write-protected. Choose another place, or change its mode.")


def guard_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]
) -> None:
    """No output may replace an input or another output, or lie inside an input folder."""
    taken = [Path(str(path).partition("::")[0]) for path in inputs if path]
    for output in map(Path, filter(None, outputs)):
        check_writable(output)
        for other in taken:
            linked = output.exists() and other.exists() and output.samefile(other)
            if linked or output.resolve() == other.resolve():
                raise InputError(f"{output}: would overwrite {other}. Choose another name.")
            if output.resolve().is_relative_to(other.resolve()):
                raise InputError(f"{output}: lies inside {other}. Choose a place outside it.")
        taken.append(output)
