"""The `sida` command."""

import argparse
import gc
import sys
import warnings
from collections.abc import Sequence

from sida.commands import (
    check,
    compare,
    export,
    extend,
    fetch,
    init,
    integrate,
    labels,
    map_query,
    report,
    run,
)
from sida.core.errors import InputError, InputWarning, explain
from sida.core.messages import door
from sida.version import VERSION

COMMANDS = {
    "report": report,
    "init": init,
    "run": run,
    "check": check,
    "labels": labels,
    "integrate": integrate,
    "compare": compare,
    "map": map_query,
    "extend": extend,
    "export": export,
    "fetch": fetch,
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="sida",
        description="Join labelled single-cell data sets, and label new data from them.",
    )
    top.add_argument("--version", action="version", version=VERSION)
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return top


def _show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    """Another library's warning is not passed off as sida's."""
    speaker = "sida" if issubclass(category, InputWarning) else category.__name__
    print(f"{speaker}: {message}", file=sys.stderr)


def program() -> int:
    """As a process of its own, which need not search the libraries' objects for cycles."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"] and not {"-h", "--help"} & set(
        words
    ):  # all that follows is Snakemake's
        arguments = argparse.Namespace(run=run.run, options=words[1:])
    else:
        arguments = parser().parse_args(words)
    try:
        with warnings.catch_warnings(), door("command"):
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = _show
            return int(arguments.run(arguments) or 0)
    except (InputError, OSError) as error:
        print(explain(error), file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
