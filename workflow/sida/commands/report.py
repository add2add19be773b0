"""From one file to a report, the joined cells and a reference."""

import argparse
import csv
import io
import os
import re
import shlex
import sys
from pathlib import Path

from sida.commands import options
from sida.commands.run import is_locked, snakemake
from sida.commands.summary import print_changes
from sida.core.errors import InputError
from sida.core.files import free_path, together, write_text
from sida.core.outputs import check_writable
from sida.io.delimited import read_lines
from sida.io.sheet import LISTS, READING
from sida.io.spreadsheet import escape_formula
from sida.pipeline.digest import LABELS, has_edits

CONFIG, SHEET = Path("config/config.yaml"), Path("config/samples.tsv")
QUICK = Path(__file__).with_name("quick.yaml")
FILES = (
    *("report.html", "integrated.h5ad", "reference.sida", "pseudobulk.h5ad", "provenance.json"),
    *("check.txt", "logs/workflow.log", SHEET, CONFIG),
)
FOLDERS = ("config", "tables", "figures", "queries", "logs", "work")
COLLECTIONS = re.compile(r"^collections:.*?(?=^[^\s#]|\Z)", re.MULTILINE | re.DOTALL)
ANSWERS = {
    "best_method": "Best method",
    "labels_helped": "Did the labels help",
    "condition_kept": "Was the condition kept",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help=options.INPUT)
    options.add_columns(parser, required=True)
    options.add_covariates(parser)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a label table to apply first")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting of the default method, or a key of the config such as seeds=[0]",
    )
    parser.add_argument(
        "--threads", type=options.count, metavar="N", help="default: OMP_NUM_THREADS, or all cores"
    )
    options.add_reading(parser)


def _name(path: str) -> str:
    stem = Path(path.partition("::")[0]).resolve().name.partition(".")[0]
    name = re.sub(r"[^A-Za-z0-9]+", "_", stem).strip("_")
    return name if name not in ("", "summary") else "cells"


def _absolute(place: str | None) -> str | None:
    path, mark, member = (place or "").partition("::")
    return place and f"{Path(path).expanduser().absolute()}{mark}{member}"


def _sheet(arguments: argparse.Namespace) -> str:
    if len(arguments.batch) > 1 and (barred := [n for n in arguments.batch if "|" in n]):
        raise InputError(
            f"{arguments.input}: rename the column {barred[0]!r}, as '|' parts columns."
        )
    row = {"dataset": _name(arguments.input), "path": _absolute(arguments.input)}
    row |= {f"{key}_column": getattr(arguments, key) for key in options.CELL_COLUMNS}
    row |= {"batch_column": "|".join(arguments.batch), "slot": arguments.layer}
    row |= {"covariate_column": "|".join(arguments.covariate or ())}
    row |= {key: getattr(arguments, key) for key in (*READING, "values", "gene_column")}
    row |= {key: _absolute(row[key]) for key in LISTS}
    given = {key: escape_formula(value) for key, value in row.items() if value}
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(
        [given, given.values()]
    )
    return text.getvalue()


def _labels(arguments: argparse.Namespace) -> Path | None:
    """The table to apply. That among the results counts once it is edited, named or not."""
    given, own = arguments.labels, arguments.output / LABELS
    if given and given.resolve() == own.resolve():
        given = None
    if not has_edits(arguments.output):
        return given
    if given and given.is_file() and given.read_bytes() != own.read_bytes():
        raise InputError(
            f"{own} has your edits, but --labels names another table. Leave the option out, as "
            "the first has all of the last run's rows; or to discard the edits, delete it."
        )
    return given or own


def _config(arguments: argparse.Namespace, labels: str | None) -> str:
    """One that is there may hold edits. Only its collection follows the options."""
    import yaml

    from sida.pipeline.config import load, with_settings

    path, before = arguments.output / CONFIG, {"samples": str(SHEET)}
    if kept := path.exists():
        print(f"{path} is kept, with any edits.", file=sys.stderr)
        (before,) = load(path)["collections"].values()
    given = {"labels": labels, "baseline": arguments.baseline, "tissue": arguments.tissue}
    own = with_settings(before, arguments.set) | {key: text for key, text in given.items() if text}
    if not arguments.condition:
        own.pop("baseline", None)
    text = (path if kept else QUICK).read_text(encoding="utf-8")
    named = yaml.safe_dump({"collections": {_name(arguments.input): own}}, allow_unicode=True)
    return text if kept and own == before else COLLECTIONS.sub("", text).rstrip() + f"\n{named}"


def _is_ours(folder: Path) -> bool:
    """Whether it has a config and a sheet of one row, as this command writes them."""
    from sida.pipeline.config import load

    if not ((folder / SHEET).exists() and (folder / CONFIG).exists()):
        return False
    config, rows = load(folder / CONFIG), [*read_lines(folder / SHEET, "\t")]
    sheets = [own.get("samples") for own in config.get("collections", {}).values()]
    return bool(config.get("flat")) and sheets == [str(SHEET)] and len(rows) == 2


def _guard(arguments: argparse.Namespace) -> None:
    folder = arguments.output
    check_writable(folder, folder=True)
    taken = [name for name in (*FILES, *FOLDERS) if os.path.lexists(folder / name)]
    if taken and not _is_ours(folder):
        raise InputError(
            f"{folder}: it has {taken[0]} of something else. Choose a new folder; or if it is a "
            f"project that you have edited, type: sida run -d {shlex.quote(str(folder))}"
        )
    arguments.labels = _labels(arguments)
    options.guard(arguments, [folder / name for name in FILES], arguments.input)


def run(arguments: argparse.Namespace) -> None:
    _guard(arguments)
    sheet, folder = _sheet(arguments), arguments.output

    import yaml

    from sida.commands.progress import progress
    from sida.core.parallel import available
    from sida.io.tables import read_tsv
    from sida.pipeline.config import studies
    from sida.pipeline.preflight import check_file

    labels, edited = _absolute(arguments.labels and str(arguments.labels)), folder / LABELS
    if arguments.labels == edited:  # a result cannot be an input, so it moves beside the config
        kept = free_path(folder / CONFIG.with_name(LABELS.name), edited.read_bytes())
        labels = kept.relative_to(folder).as_posix()
    config = _config(arguments, labels)
    (study,) = studies(yaml.safe_load(config), str(folder / CONFIG)).values()
    findings = check_file(
        arguments.input, options.reading(arguments), **options.declared(arguments)
    )
    findings.raise_errors()
    where, log = shlex.quote(str(folder)), folder / "logs/workflow.log"
    if is_locked(folder):
        raise InputError(
            f"{folder}: another run is going on. Let it finish; or if it was killed, type: "
            f"sida run -d {where} --unlock"
        )
    with together():
        write_text(folder / SHEET, sheet)
        write_text(folder / CONFIG, config)
    if arguments.labels == edited:
        edited.replace(kept)
        print(f"Your edits of {edited} are applied, and kept as {kept}.", file=sys.stderr)
    how = ["--cores", str(arguments.threads or available()), "--quiet", "all"]
    # The input was just checked, so that job need not run alone; and the longest chain goes first.
    how += ["--scheduler", "greedy", "--set-threads", "check=1"]
    how += ["--prioritize", "scoreboard"] * bool(study["scoreboard"]["methods"])
    with progress(log):
        failed = snakemake(folder, "--directory", str(folder), *how)
    if failed:
        raise InputError(f"The run stopped; {log} has the details. Finished steps are kept.")

    for message in findings.warnings:
        print(f"sida: {message}", file=sys.stderr)
    if study["scoreboard"]["methods"]:
        for question, answer in read_tsv(folder / "tables/verdict.tsv").to_numpy():
            if question in ANSWERS:
                print(f"{ANSWERS[question]}: {answer or 'unclear'}")
    if edited.exists():
        print_changes(read_tsv(folder / "tables/since_last_run.tsv", ["cells"]))
        print(f"To correct the labels, edit {edited}, and type this command again.")
    print(f"To change the run, edit {folder / CONFIG}, and type: sida run -d {where}")
    print(f"Report: {folder / 'report.html'}")
