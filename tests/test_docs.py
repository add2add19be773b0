"""The examples of the README and the docstrings. scripts/docs runs the notebooks."""

import doctest
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import sida
from synthetic import as_anndata, make_cells

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/api.md").read_text(encoding="utf-8")
LISTED = re.findall(r"^   (\w[\w.]*)$", PAGE, re.MULTILINE)


def test_the_api_page_lists_every_public_name():
    public = set(sida.__all__) - {"__version__"}
    for name in [name for name in public if inspect.ismodule(getattr(sida, name))]:
        public.remove(name)
        public |= {f"{name}.{member}" for member in getattr(sida, name).__all__}
    assert public <= set(LISTED)


def test_the_examples_run(tmp_path, monkeypatch):
    """In the order of the page, as one session."""
    monkeypatch.chdir(tmp_path)
    text = "\n\n".join(inspect.getdoc(resolve_name(f"sida:{name}")) for name in LISTED)
    names = {"sida": sida, "adata": as_anndata(make_cells()), "query": as_anndata(make_cells())}
    examples = doctest.DocTestParser().get_doctest(text, names, "docstrings", None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 10
    assert not outcome.failed


def test_the_readmes_python_labels_mice_from_a_human_atlas(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names := {})
    obs = names["labelled"].obs.astype(str)
    assert (obs["predicted_label"] == obs["cell_type"]).mean() > 0.8
