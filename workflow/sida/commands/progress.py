"""Snakemake's log: as a count of steps, and in full in a file."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from snakemake.logging import DefaultFormatter


def _count(record: logging.LogRecord) -> bool:
    if getattr(record, "event", None) == "progress":
        end = "\r" if sys.stderr.isatty() else "\n"
        print("Step {done} of {total}".format_map(vars(record)), end=end, file=sys.stderr)
    return True


@contextmanager
def progress(log: Path) -> Iterator[None]:
    log.parent.mkdir(parents=True, exist_ok=True)
    with closing(logging.FileHandler(log, "w", "utf-8")) as handler:
        handler.setFormatter(DefaultFormatter(quiet=set()))
        handler.addFilter(_count)
        logging.getLogger("snakemake").addHandler(handler)
        try:
            yield
        finally:
            logging.getLogger("snakemake").removeHandler(handler)
