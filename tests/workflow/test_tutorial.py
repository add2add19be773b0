import re

import anndata as ad
import pandas as pd
import pytest
from projects import ROOT, SIDA, run, table

pytestmark = [pytest.mark.workflow, pytest.mark.xdist_group("tutorial")]


def test_the_tutorial_works_as_written(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    run("bash", "-euc", "".join(blocks), cwd=tmp_path, path=SIDA.parent)
    project = tmp_path / "atlas"
    results = project / "results/islets"

    types = pd.read_csv(project / "labels.tsv", sep="\t").set_index("original")["cell_type"]
    assert (types["PP"], types["Alpha cells"]) == (types["gamma"], types["alpha"])
    assert table(results, "queries")["accuracy"][0] > 0.9
    assert 'alt="query donor4"' in (results / "report.html").read_text()
    assert '"data/new.h5ad": "' in (results / "provenance.json").read_text()
    by_command, by_workflow = (
        ad.read_h5ad(path).obs["predicted_label"]
        for path in (project / "labelled.h5ad", results / "queries/donor4.h5ad")
    )
    assert by_command.equals(by_workflow)
