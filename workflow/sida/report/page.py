"""One HTML file that holds a collection's results, and needs nothing else to open."""

import base64
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import yaml
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from sida.benchmark.metrics import MEANINGS, titles
from sida.core.comparisons import FDR
from sida.core.limits import SCOREBOARD_CELLS
from sida.core.messages import counted, listed
from sida.methods import catalogue
from sida.methods.catalogue import role, title
from sida.report.colours import DPI
from sida.report.explorer import explorer
from sida.report.findings import findings
from sida.report.types import Types
from sida.report.verdict import mixing_answer, mixing_means, verdict

MOST_ROWS = 5_000
SHOWN_MARKERS = 8
RETOLD = re.compile(r"\S+ (takes|finds [\d,]+ unlabelled) ")
"""A fit's warnings of what the findings say in full."""


def score_rows(table: pd.DataFrame, scores: Sequence[str]) -> list[dict[str, Any]]:
    """For each method its scores, with the best of each marked; the label control cannot be."""
    indexed = table.set_index(["method", "metric"])
    best = table[~table["method"].isin(catalogue.cheats())].groupby("metric")["value"].max()
    return [
        {
            "method": method,
            "scores": [
                entry
                | {"best": method not in catalogue.cheats() and entry["value"] == best.get(score)}
                for score in scores
                for entry in [indexed.loc[(method, score)].to_dict()]
            ],
        }
        for method in table["method"].unique()
    ]


def _number(value: Any) -> str:
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def _message(text: str) -> Markup:
    """What a terminal shows in backticks is code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _picture(path: str) -> dict[str, Any]:
    png = Path(path).read_bytes()
    width, height = (int.from_bytes(png[at : at + 4]) for at in (16, 20))
    return {"data": base64.b64encode(png).decode(), "inches": width / DPI, "size": (width, height)}


def _type_rows(types: Types, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    genes = tables["markers"].groupby("marker_of").head(SHOWN_MARKERS).groupby("marker_of")["gene"]
    columns = {
        "depth": {name: len(line) - 1 for name, line in types.lineages.items()},
        "markers": genes.agg(", ".join),
        "cells": types.counts.sum(axis=1),
        "studies": (types.counts > 0).sum(axis=1),
        "term": tables["tree"].set_index("type")["term"] if "tree" in tables else "",
    }
    table = pd.DataFrame(columns, list(types.lineages)).fillna("")
    return table.rename_axis("type").reset_index()


def _ledger_rows(ledger: pd.DataFrame) -> pd.DataFrame:
    items = ledger.groupby(["dataset", "kind", "action", "reason"], sort=False)["item"]
    return items.agg(items="size", which=listed).reset_index()


def _mixing_rows(mixing: pd.DataFrame, first: str) -> pd.DataFrame:
    """A column for each method, and the types that the `first` mixes least on top."""
    table = mixing.pivot(index=["cell_type", "between", "cells"], columns="method", values="value")
    table = table.sort_values([first] if first in table else []).map(_percent)
    return table.reset_index()


class References(dict[str, str]):
    """The works that the page has cited so far, each as its list gives it."""

    def __init__(self, known: Mapping[str, Mapping[str, str]]) -> None:
        self.known = known

    def cite(self, name: str) -> str:
        """`name` is a first author and a year; or a method's citation, which has both."""
        year = re.search(r"\d{4}", name)
        work = self.known.get(f"{name.split()[0]} {year and year[0]}")
        short, _, journal = (work["cite"] if work else name).partition(", ")
        link = f" https://doi.org/{work['doi']}" if work and "doi" in work else ""
        self[short] = (
            " ".join([f"{short}.", f"{work['title']}." if work else "", f"{journal}."]) + link
        )
        return short


def render(
    collection: str,
    *,
    obs: pd.DataFrame,
    types: Types,
    tables: Mapping[str, pd.DataFrame],
    layouts: Mapping[str, np.ndarray],
    figures: Iterable[str],
    check: str,
    provenance: str,
    sheet: Sequence[Any],
    texts: Mapping[str, str],
    flat: bool = False,
) -> str:
    """`texts` has the templates, captions and references by name, and `sheet` the data sets."""
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(texts),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        method=title, role=role, number=_number, counted=counted, message=_message
    )
    environment.filters.update(percent=_percent, entry=catalogue.method)
    environment.tests.update(missing=pd.isna, retold=RETOLD.match)
    record = json.loads(Path(provenance).read_text(encoding="utf-8"))
    entries = [catalogue.method(name) for name in record["config"]["methods"]]
    own, scored = catalogue.leading(e.name for e in entries), tables.get("scoreboard_by_seed")
    answer = None if scored is None else verdict(scored, tables["overcorrection"])
    mixed = mixing_means(tables["mixing"])
    references = References(yaml.safe_load(texts["references.yaml"]))
    return environment.get_template("page.html").render(
        collection=collection,
        obs=obs,
        types=types,
        type_rows=_type_rows(types, tables),
        ledger_rows=_ledger_rows(tables["ledger"]),
        tables=tables,
        figures={Path(path).stem: _picture(path) for path in figures},
        texts=texts,
        atlas_method=own,
        verdict=answer if answer and answer.best else None,
        mixed=mixed,
        mixing_rows=_mixing_rows(tables["mixing"], own),
        mixing_answer=mixing_answer,
        findings=findings(types, tables, own),
        explorer=layouts and explorer(obs, types, layouts),
        plotly=get_plotlyjs() if layouts else "",
        score_meanings=MEANINGS,
        catalogue_default=catalogue.DEFAULT,
        unprotected=[e.name for e in entries if not (e.keeps_condition or e.control)],
        fdr=FDR,
        check=Path(check).read_text(encoding="utf-8"),
        provenance=record,
        sheet=sheet,
        flat=flat,
        references=references,
        cite=references.cite,
        scoreboard_cells=record["config"]["scoreboard"]["cells"] or SCOREBOARD_CELLS,
        catalogue=catalogue.registry(),
        score_rows=score_rows,
        score_titles=titles(scoreboard=True) | titles(scoreboard=False),
        paper_metrics=list(titles(scoreboard=False)),
        scoreboard_scores=list(titles(True, () if scored is None else set(scored["metric"]))),
        most_rows=MOST_ROWS,
    )
