"""Output files that appear whole or not at all."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

PARTIAL, LOCK = ".partial-sida-", ".lock"
_held: ContextVar[tuple[ExitStack, list[tuple[Path, Path]]] | None] = ContextVar(
    "held", default=None
)


def _clear_abandoned(folder: Path) -> None:
    """A writer holds a lock in its partial folder, which ends with its process."""
    for partial in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError), (partial / LOCK).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(partial)


@contextmanager
def _partial(beside: Path) -> Iterator[Path]:
    _clear_abandoned(beside)
    with (
        tempfile.TemporaryDirectory(dir=beside, prefix=PARTIAL) as folder,
        Path(folder, "locking").open("w") as lock,
    ):
        with suppress(OSError):  # where nothing can be locked, nothing is cleared
            fcntl.flock(lock, fcntl.LOCK_EX)
            Path(lock.name).rename(Path(folder, LOCK))
        (inner := Path(folder, "file")).mkdir()
        yield inner


@contextmanager
def together() -> Iterator[tuple[ExitStack, list[tuple[Path, Path]]]]:
    """Hold back every `atomic` file of this block until all of it has succeeded."""
    if held := _held.get():
        yield held
        return
    with ExitStack() as stack:
        held = stack, []
        stack.callback(_held.reset, _held.set(held))
        yield held
        for scratch, target in held[1]:
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same name, and move it to `path` once the block succeeds.

    A file that is replaced keeps its mode, and a symbolic link is written through.
    """
    target = Path(os.path.realpath(path))
    with together() as (stack, moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield (scratch := stack.enter_context(_partial(target.parent)) / Path(path).name)
        except OSError as error:
            if error.filename and PARTIAL not in str(error.filename):
                raise
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        moves.append((scratch, target))


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
