"""Output files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

PARTIAL = ".partial-sida-"
_held: ContextVar[tuple[ExitStack, list[tuple[Path, Path]]] | None] = ContextVar(
    "held", default=None
)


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
            folder = stack.enter_context(TemporaryDirectory(dir=target.parent, prefix=PARTIAL))
            yield (scratch := Path(folder, Path(path).name))
        except OSError as error:
            if error.filename and PARTIAL not in f"{error.filename}{error.filename2}":
                raise
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        moves.append((scratch, target))


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def free_path(path: Path, content: bytes) -> Path:
    """`labels.tsv`, or `labels.2.tsv` and so on: the first that is free or has this content."""
    paths = (path.with_suffix(f".{n}{path.suffix}") if n > 1 else path for n in count(1))
    return next(p for p in paths if not p.exists() or (p.is_file() and p.read_bytes() == content))
