"""The Python side of the bridge to R, against a stand-in for Rscript."""

import pytest

from sida.core.errors import InputError
from sida.core.fit import Run
from sida.methods.runner import run_method
from synthetic import make_cells


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 1", "not installed here.*--use-conda"),
        (
            "[ $1 = -e ] && exit; printf 'Note\\nError: no anchors\\nCalls: a -> b' >&2; exit 1",
            ": Error: no anchors Che",
        ),
    ],
)
def test_a_failure_in_r_becomes_one_message(tmp_path, monkeypatch, script, message):
    (tmp_path / "Rscript").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "Rscript").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=message):
        run_method("seurat", make_cells(), Run())
