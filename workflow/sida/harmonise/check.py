"""`sida check`: every problem with the input, each with its fix."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import choices
from sida.harmonise.collection import Sources, survey
from sida.harmonise.join import concatenated
from sida.harmonise.single import cells_from
from sida.io.readers import read_cells
from sida.labels.table import read_label_table


def check_collection(
    sources: Sources,
    named_batches: Mapping[str, Iterable[str]] | None = None,
    baseline: str | None = None,
) -> Findings:
    """`named_batches` holds the batches that the config asks for, by the key that asks."""
    findings = Findings()
    with TemporaryDirectory() as spill:
        found = survey(replace(sources, spill=Path(spill)), findings, downloaded=False)
    if found.batches is not None:
        findings.errors += [
            f"The config's {key} names {name!r}, which is no batch. {choices(name, found.batches)}"
            for key, names in (named_batches or {}).items()
            for name in names
            if name not in found.batches
        ]
        levels = set(concatenated(found.parts, "conditions").categories) - {""}
        if baseline and levels and baseline not in levels:
            fix = choices(baseline, sorted(levels))
            findings.errors.append(f"The config's baseline, {baseline!r}, is no condition. {fix}")
    return findings


def check_file(
    path: str | Path,
    batch_key: str | Sequence[str] | None,
    label_key: str | None,
    *,
    labels: Path | None = None,
    reading: Mapping[str, Any] | None = None,
    **options: Any,
) -> Findings:
    """Check one file. `reading` goes to `read_cells`, and the other options to `cells_from`."""
    findings = Findings()
    adata = None
    with findings.collecting():
        adata = read_cells(path, findings=findings, **(reading or {}))
    if adata is None:
        read_label_table(labels, findings)
        return findings
    # Its refusal only repeats the errors that are now in `findings`.
    with suppress(InputError):
        cells_from(
            adata,
            batch_key=batch_key,
            label_key=label_key,
            source=str(path),
            labels=labels,
            findings=findings,
            **options,
        )
    return findings
